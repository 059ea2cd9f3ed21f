# Each library links only with those listed before it.
lib_root = include_directories('.')

subdir('base')
subdir('fib')
subdir('nhop')
subdir('port')
subdir('forward')
subdir('ctrl')
subdir('api')
