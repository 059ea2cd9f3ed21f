# embed.process('a.json'), among a target's sources, defines `const char a_json[]`.
embed = generator(
  find_program('embed.sh'),
  arguments: '@INPUT@',
  output: '@PLAINNAME@.c',
  capture: true,
)

config_needs = [filter_rule_dep, routes_dep, jansson, threads, dependency('yaml-0.1')]

config_dep = declare_dependency(
  link_with: static_library(
    'config',
    files(
      'check.c',
      'check_scalar.c',
      'config.c',
      'config_machine.c',
      'config_routes.c',
      'filter_words.c',
      'formats.c',
      'places.c',
      'schema.c',
      'settings_blocklists.c',
      'settings_filters.c',
      'settings_host.c',
      'settings_kernel.c',
      'settings_layers.c',
      'settings_network.c',
      'settings_read.c',
      'settings_screens.c',
      'settings_sflow.c',
      'settings_vrfs.c',
      'yaml_read.c',
      'yaml_text.c',
      'yaml_write.c',
    ),
    embed.process(meson.project_source_root() / 'config/hopd.schema.json'),
    dependencies: config_needs,
  ),
  dependencies: config_needs,
)
