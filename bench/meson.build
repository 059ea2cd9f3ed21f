executable('bench_tables', 'tables.c', dependencies: [test_tables_dep, ctrl_dep, threads])
