running_needs = [blocklists_dep, config_dep, kernel_dep]

running_dep = declare_dependency(
  link_with: static_library(
    'running',
    files('flat.c', 'history.c', 'merge.c', 'running.c', 'running_start.c'),
    dependencies: running_needs,
  ),
  dependencies: running_needs,
)
