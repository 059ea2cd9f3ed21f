# A router for a laptop: two TAP devices, no NIC and no hugepages.
#
#   sudo hopd --config config/taps.yaml
#
# Linux sees the far end of each port as the interface named by "iface". Bridge it to a namespace
# or a virtual machine, and make hopd's address the gateway there.

# One core does everything. Its worker sleeps while there is no traffic.
cores: {control: 0, workers: [0]}

interfaces:
  - name: lan
    device: net_tap0,iface=hopd-lan
    addresses: [198.51.100.1/24]
  - name: wan
    device: net_tap1,iface=hopd-wan
    addresses: [192.0.2.1/24]

routes:
  - default via 192.0.2.254
  - unreachable 203.0.113.0/24
