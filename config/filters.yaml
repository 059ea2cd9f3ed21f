# An edge router that filters what comes from its upstream, and lets out only its own addresses.
interfaces:
  - name: wan
    device: 0000:03:00.0
    addresses: [192.0.2.1/24, 2001:db8::1/64]
    filter: {in: from-upstream, out: own-sources}
  - name: lan
    device: 0000:03:00.1
    addresses: [198.51.100.1/24, 2001:db8:1::1/64]

routes:
  - default via 192.0.2.254
  - ::/0 via 2001:db8::fe

filters:
  - name: from-upstream
    rules:
      - {action: drop, source: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, "fc00::/7"]}
      - {action: drop, source: [198.51.100.0/24, 2001:db8:1::/48], description: our own}
      # Before any rule with ports, which would let later fragments pass.
      - {action: rate-limit, rate: 100mbit, fragment: later}
      - {action: drop, protocol: udp, source_port: [19, 389, 1900, 11211]}
      - {action: rate-limit, rate: 10mbit, protocol: udp, source_port: 123}
      - {action: rate-limit, rate: 1kpps, protocol: [icmp, icmpv6]}
      - {action: accept, protocol: tcp, tcp_flags: [ack, rst], description: answers}
      - {action: accept, protocol: udp, destination_port: 1024-65535}
      - action: accept
        protocol: tcp
        destination: [198.51.100.80, 2001:db8:1::80]
        destination_port: [80, 443]
    default: drop
  - name: own-sources
    rules:
      - {action: accept, source: [198.51.100.0/24, 2001:db8:1::/48]}
    default: reject
