json_memory_dep = declare_dependency(
  link_with: static_library('json_memory', 'json_memory.c', dependencies: [base_dep, jansson]),
  dependencies: [base_dep, jansson],
)

subdir('routes')
subdir('config')
subdir('store')
subdir('control')
subdir('blocklists')
subdir('kernel')
subdir('running')
subdir('metrics')
subdir('rest')
