nhop_dep = declare_dependency(
  link_with: static_library('nhop', files('nexthop.c'), dependencies: base_dep),
  dependencies: base_dep,
)
