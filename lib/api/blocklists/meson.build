blocklists_needs = [control_dep, routes_dep]

blocklists_dep = declare_dependency(
  link_with: static_library(
    'blocklists',
    files('changes.c', 'configure.c', 'content.c', 'entries.c', 'layers.c', 'reader.c', 'saved.c'),
    dependencies: blocklists_needs,
  ),
  dependencies: blocklists_needs,
)
