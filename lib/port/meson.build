port_dep = declare_dependency(
  link_with: static_library(
    'port',
    files('dpdk_log.c', 'eal.c', 'pci.c', 'pools.c', 'port.c', 'port_setup.c', 'sysfs.c'),
    dependencies: [base_dep, dpdk],
  ),
  dependencies: [base_dep, dpdk],
)
