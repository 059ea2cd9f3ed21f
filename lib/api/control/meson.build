control_needs = [ctrl_dep, json_memory_dep, store_dep]

control_dep = declare_dependency(
  link_with: static_library('control', files('control.c', 'writer.c'), dependencies: control_needs),
  dependencies: control_needs,
)
