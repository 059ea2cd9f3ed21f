fib_dep = declare_dependency(
  link_with: static_library('fib', files('dxr.c', 'fib.c', 'lpm.c'), dependencies: shared_memory_dep),
  dependencies: shared_memory_dep,
)
