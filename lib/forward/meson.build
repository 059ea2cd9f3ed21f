# The config's readers use it too, and they need no DPDK.
filter_rule_dep = declare_dependency(
  link_with: static_library('filter_rule', 'filter/rule.c', include_directories: lib_root),
)

forward_deps = [filter_rule_dep, fib_dep, nhop_dep, dependency('libpcap', include_type: 'system')]

# The stages are written once and built for each instruction set: name, lanes, compiler flags.
pipeline_builds = [['baseline', 4, []]]
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mbmi', '-mbmi2']
  pipeline_builds += [
    ['avx2', 8, avx2],
    ['avx512', 16, avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']],
  ]
endif

pipeline_source = files('pipeline.c')
pipeline_tuning = ['-DMOST_RECEIVED=' + get_option('burst')] + (get_option('prefetch') ? [] : ['-DNO_PREFETCH'])
pipelines = []
foreach build : pipeline_builds
  pipelines += static_library(
    'pipeline_' + build[0],
    pipeline_source,
    'snoop/choose.c',
    'snoop/hooks.c',
    'snoop/matcher.c',
    'snoop/matcher_run.c',
    # DPDK's flags tune for the oldest processor that it runs on, which splits wide loads.
    c_args: build[2] + pipeline_tuning + ['-mtune=generic', '-DPIPELINE=pipeline_' + build[0], '-DMATCHER=matcher_' + build[0], '-DLANES=@0@'.format(build[1])],
    dependencies: forward_deps,
    override_options: ['optimization=3'],
  )
endforeach

forward_dep = declare_dependency(
  link_with: static_library(
    'forward',
    files(
      'bridge/bridge.c',
      'bridge/sightings.c',
      'bridge/stations.c',
      'classify.c',
      'counters.c',
      'exception.c',
      'filter/boxes.c',
      'filter/build.c',
      'filter/classes.c',
      'filter/clauses.c',
      'filter/counts.c',
      'filter/direct4.c',
      'filter/headers.c',
      'filter/judge.c',
      'filter/memo.c',
      'filter/meter.c',
      'filter/prefixes.c',
      'filter/tries.c',
      'idle.c',
      'inlet.c',
      'intake.c',
      'policer.c',
      'protocols.c',
      'reverse_path.c',
      'screen.c',
      'sessions.c',
      'snoop/snoop.c',
      'snoop/way.c',
      'spread_hash.c',
      'switching.c',
      'verdict.c',
      'worker.c',
    ),
    link_whole: pipelines,
    dependencies: forward_deps,
  ),
  dependencies: forward_deps,
)
