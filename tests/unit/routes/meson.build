routes_test_support = static_library(
  'routes_test_support',
  'support.c',
  dependencies: [routes_dep, cmocka],
)

foreach name : ['bgpdump', 'compression', 'json', 'label_lines', 'lines', 'linux_labels', 'mrt', 'properties']
  test(
    'routes_' + name,
    executable(
      'test_routes_' + name,
      'test_@0@.c'.format(name),
      c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
      link_with: routes_test_support,
      dependencies: [name == 'linux_labels' ? kernel_dep : routes_dep, cmocka],
    ),
    suite: 'unit',
    timeout: 120,
  )
endforeach
