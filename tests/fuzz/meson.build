# scripts/fuzz builds with coverage, for libFuzzer. Any other build has seeded runs as unit tests.
has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzz_dep = declare_dependency(
  link_with: static_library(
    'fuzz_support',
    files('support/fuzz.c', 'support/routes.c'),
    c_args: source_root_define,
    dependencies: routes_dep,
  ),
  link_whole: static_library(
    'fuzz_driver',
    has_libfuzzer ? 'support/libfuzzer.c' : 'support/seeded.c',
    dependencies: base_dep,
  ),
  link_args: has_libfuzzer ? ['-fsanitize=fuzzer'] : [],
  dependencies: routes_dep,
)

# As a library, so that the linker leaves out its main().
hopctl_dep = declare_dependency(
  link_with: static_library('hopctl_parts', objects: hopctl.extract_all_objects(recursive: false)),
  dependencies: hopctl_deps,
)

fuzz_targets = {
  'blocklists': {'rounds': 3000, 'needs': [blocklists_dep]},
  'captures': {'rounds': 10000, 'needs': [forward_dep]},
  'config': {'rounds': 3000, 'needs': [running_dep]},
  'frames': {
    'rounds': 5000,
    'needs': [core_test_dep, blocklists_dep],
    'sources': files('frames/frames.c', 'frames/judge.c', 'frames/network.c', 'frames/repair.c', 'frames/screens.c', 'frames/seeds.c'),
    'wraps': ['host_follow', 'host_poll', 'queues_serve'],
  },
  'hopctl': {'rounds': 10000, 'needs': [hopctl_dep], 'wraps': ['client_ask']},
  'mrt': {'rounds': 10000},
  'netlink': {
    'rounds': 10000,
    'needs': [kernel_dep],
    'wraps': [
      'control_change',
      'follower_mirror_addresses',
      'mnl_socket_get_portid',
      'mnl_socket_recvfrom',
      'mnl_socket_sendto',
      'netlink_ask',
      'netlink_read',
    ],
  },
  'pages': {'rounds': 10000, 'needs': [store_dep]},
  'routes': {'rounds': 10000},
}

foreach name, target : fuzz_targets
  wraps = []
  foreach function : target.get('wraps', [])
    wraps += '-Wl,--wrap=' + function
  endforeach
  program = executable(
    'fuzz_' + name,
    target.get('sources', name + '.c'),
    link_args: wraps,
    dependencies: [fuzz_dep] + target.get('needs', []),
  )
  if not has_libfuzzer
    test('fuzz_' + name, program, args: target['rounds'].to_string(), suite: 'unit', timeout: 180)
  endif
endforeach
