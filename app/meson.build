libevent = dependency('libevent_core')

hopd = executable('hopd', 'hopd.c', dependencies: [config_dep, ctrl_dep, libevent], install: true)
