fib_dep = declare_dependency(
  link_with: static_library('fib', files('blocklist.c', 'dxr.c', 'fib.c', 'label_table.c', 'lpm.c', 'range_set.c', 'trie6.c', 'trie6_level.c'), dependencies: shared_memory_dep),
  dependencies: shared_memory_dep,
)
