# What readers of config and routes fill in. It needs no DPDK.
ctrl_input_dep = declare_dependency(
  link_with: static_library('ctrl_input', files('route_batch.c'), dependencies: nhop_dep),
  dependencies: nhop_dep,
)
