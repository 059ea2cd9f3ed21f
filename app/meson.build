hopd = executable('hopd', files('daemon.c', 'hopd.c'), dependencies: rest_dep, install: true)

subdir('ctl')
hopctl = executable('hopctl', hopctl_sources, dependencies: hopctl_deps, install: true)
