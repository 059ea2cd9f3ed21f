cmocka = dependency('cmocka')

subdir('unit/core')
subdir('unit/routes')
subdir('unit/config')
subdir('fuzz')
