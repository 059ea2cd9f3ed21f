base_dep = declare_dependency(
  include_directories: lib_root,
  link_with: static_library(
    'base',
    files('addr.c', 'array.c', 'error.c', 'keyset.c', 'log.c', 'text.c'),
    include_directories: lib_root,
  ),
)
