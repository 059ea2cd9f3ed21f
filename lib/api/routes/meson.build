routes_needs = [ctrl_input_dep, json_memory_dep, dependency('libarchive'), dependency('zlib')]

routes_dep = declare_dependency(
  link_with: static_library(
    'routes',
    files(
      'bgp_update.c',
      'decompress.c',
      'line_head.c',
      'line_options.c',
      'mrt.c',
      'read_json.c',
      'read_lines.c',
      'read_mrt.c',
      'route_draft.c',
      'route_input.c',
      'route_json.c',
      'route_line.c',
      'stream.c',
      'unicode.c',
      'words.c',
    ),
    dependencies: routes_needs,
  ),
  dependencies: routes_needs,
)
