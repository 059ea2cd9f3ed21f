store_needs = [ctrl_input_dep, threads, dependency('sqlite3'), dependency('zlib')]

store_dep = declare_dependency(
  link_with: static_library(
    'store',
    files('database.c', 'journal.c', 'page.c', 'saved_log.c', 'saved_routes.c', 'store.c', 'store_thread.c'),
    dependencies: store_needs,
  ),
  dependencies: store_needs,
)
