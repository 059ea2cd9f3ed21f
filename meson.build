project(
  'hopd',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DALLOW_EXPERIMENTAL_API',
  '-DHOPD_VERSION="@0@"'.format(meson.project_version()),
  '-fno-strict-aliasing', # packet headers are read through several types, as in DPDK
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
if dpdk.version().version_compare('< 23') # later ones need more of the intrinsics
  dpdk = declare_dependency(include_directories: 'lib/base/intrinsics', dependencies: dpdk)
endif
threads = dependency('threads')
jansson = dependency('jansson')

subdir('lib')
subdir('app')
if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
