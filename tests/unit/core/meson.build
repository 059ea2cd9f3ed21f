# Reads tables and turns them into batches. The benchmarks use it too.
test_tables_needs = [ctrl_input_dep, dependency('libarchive')]
test_tables_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('test_tables', 'support/table.c', dependencies: test_tables_needs),
  dependencies: test_tables_needs,
)

# The logic of the AVX-512 build, for any processor. It says nothing about those instructions.
pipeline_16_lanes_on_baseline = static_library(
  'pipeline_16_lanes_on_baseline',
  pipeline_source,
  c_args: pipeline_tuning + ['-DPIPELINE=pipeline_16_lanes_on_baseline', '-DLANES=16', '-Wno-psabi', '-Wno-missing-prototypes'],
  dependencies: forward_deps,
)

source_root_define = '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())
core_test_needs = [test_tables_dep, blocklists_dep, ctrl_dep, config_dep, cmocka, threads, cc.find_library('rte_net_ring')]
core_test_dep = declare_dependency(
  link_with: static_library(
    'core_test_support',
    files(
      'support/blocked.c',
      'support/control_frame.c',
      'support/frame.c',
      'support/label_frame.c',
      'support/lookups.c',
      'support/networks.c',
      'support/nd_frame.c',
      'support/nics.c',
      'support/oracle.c',
      'support/rig.c',
      'support/rig_routes.c',
      'support/space.c',
      'support/wire.c',
    ),
    c_args: source_root_define,
    link_with: pipeline_16_lanes_on_baseline,
    dependencies: core_test_needs,
  ),
  compile_args: source_root_define,
  link_args: '-Wl,--wrap=rte_dev_probe,--wrap=rte_eth_dev_is_removed,--wrap=rte_eth_dev_set_mtu',
  dependencies: core_test_needs,
)

core_tests = {
  'unit': [
    'addresses',
    'advertiser',
    'aggregates',
    'base',
    'bridges',
    'buckets',
    'checks',
    'churn',
    'discovery',
    'drops',
    'exhaustion',
    'failover',
    'filter_meter',
    'filter_rules',
    'hosts',
    'intake',
    'label_model',
    'label_routes',
    'labels',
    'layers_at_scale',
    'limits',
    'link_state',
    'links',
    'matcher',
    'mld',
    'multipath',
    'neighbors',
    'nexthop_stats',
    'optic',
    'pci_failure',
    'policer',
    'pools',
    'port_setup',
    'protection',
    'real_tables',
    'reassembly',
    'replacement',
    'reverse_path',
    'routes',
    'rss',
    'snoops',
    'spread_hash',
    'trie',
    'virtual',
    'vlans',
    'vrfs',
  ],
  'slow': ['large_tables'],
}

# These do more in the slow suite (support/effort.h). Being the longest, they start first.
long_tests = ['churn', 'limits', 'real_tables', 'replacement', 'routes']

foreach suite, names : core_tests
  foreach name : names
    program = executable('test_core_' + name, 'test_@0@.c'.format(name), dependencies: core_test_dep)
    test(
      'core_' + name,
      program,
      suite: suite,
      timeout: suite == 'slow' ? 900 : 180,
      priority: name in long_tests ? 1 : 0,
    )
    if name in long_tests
      test('core_@0@_slow'.format(name), program, env: ['HOPD_SLOW_SUITE=1'], suite: 'slow', timeout: 900)
    endif
  endforeach
endforeach

fake_filter_calls = ['rte_eth_dev_info_get', 'rte_eth_dev_rss_reta_update', 'rte_flow_create', 'rte_flow_destroy']
test(
  'core_steering',
  executable(
    'test_core_steering',
    ['test_steering.c', 'support/fake_filters.c'],
    link_args: '-Wl,--wrap=' + ',--wrap='.join(fake_filter_calls),
    dependencies: core_test_dep,
  ),
  suite: 'unit',
  timeout: 180,
)

# LACP needs no router, and no DPDK.
foreach name : ['lacp', 'lacp_frames']
  test(
    'core_' + name,
    executable(
      'test_core_' + name,
      ['test_@0@.c'.format(name), 'support/lacp_lab.c'],
      c_args: source_root_define,
      dependencies: [lacp_dep, cmocka],
    ),
    suite: 'unit',
  )
endforeach

test(
  'core_blocklist',
  executable('test_core_blocklist', 'test_blocklist.c', dependencies: [blocklists_dep, cmocka]),
  suite: 'unit',
  timeout: 180,
)

scarce_calls = [
  'aligned_alloc', 'asprintf', 'calloc', 'free', 'malloc', 'mmap64', 'mprotect', 'munmap', 'realloc', 'reallocarray',
  'rte_acl_build', 'rte_acl_create', 'rte_mempool_create_empty', 'rte_ring_create', 'rte_zmalloc', 'rte_zmalloc_socket', 'strdup', 'strndup',
]
scarcity_dep = declare_dependency(
  sources: files('support/scarcity.c'),
  link_args: '-Wl,--wrap=' + ',--wrap='.join(scarce_calls),
  dependencies: core_test_dep,
)
scarcity = executable('test_core_scarcity', 'test_scarcity.c', dependencies: scarcity_dep)
scarce_input = executable('test_core_scarce_input', 'test_scarce_input.c', dependencies: scarcity_dep)
test('core_scarcity', scarcity, suite: 'unit', timeout: 180)
test('core_lasting_scarcity', scarcity, args: '50', suite: 'slow', timeout: 900)
test('core_scarce_input', scarce_input, suite: 'unit', timeout: 180)
