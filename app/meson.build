hopd = executable(
  'hopd',
  files('daemon.c', 'hopd.c', 'service.c', 'tap_store.c'),
  dependencies: [rest_dep, dependency('libsystemd')],
  install: true,
)
subdir('systemd')

subdir('ctl')
hopctl = executable('hopctl', hopctl_sources, dependencies: hopctl_deps, install: true)

install_data('../config/hopd.schema.json', install_dir: get_option('datadir') / 'hopd')
install_data(
  '../config/edge.bird.conf',
  '../config/edge.frr.conf',
  '../config/edge.yaml',
  '../config/filters.yaml',
  '../config/ixgbe.yaml',
  '../config/scale-out.bird.conf',
  '../config/scale-out.yaml',
  '../config/taps.yaml',
  '../config/vlans.yaml',
  '../config/vlans-on-aggregate.yaml',
  '../config/vrrp.keepalived.conf',
  install_dir: get_option('datadir') / 'doc/hopd/examples',
)
install_subdir('../config/monitoring', install_dir: get_option('datadir') / 'hopd')
