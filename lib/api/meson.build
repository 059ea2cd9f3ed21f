subdir('routes')
subdir('config')
