# systemd looks in these folders under both /usr and /usr/local.
configure_file(
  input: 'hopd.service.in',
  output: 'hopd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('hopd.sysusers', rename: 'hopd.conf', install_dir: 'lib/sysusers.d')
