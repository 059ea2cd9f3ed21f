base_dep = declare_dependency(
  include_directories: lib_root,
  dependencies: dependency('threads'),
  link_with: static_library(
    'base',
    files('addr.c', 'array.c', 'bit_numbers.c', 'error.c', 'files.c', 'keyset.c', 'label.c', 'log.c', 'spool.c', 'text.c'),
    include_directories: lib_root,
  ),
)

# Memory that workers read while the control thread changes it.
shared_memory_dep = declare_dependency(
  link_with: static_library(
    'shared_memory',
    files('arena.c', 'rcu.c'),
    dependencies: [base_dep, dpdk],
  ),
  dependencies: [base_dep, dpdk],
)
