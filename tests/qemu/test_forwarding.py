"""Packets through real queues and an IOMMU."""

import time

from network import carry
from router import CONFIG


def test_routes_both_ways(router):
    for near, far in (router.wan, router.lan), (router.lan, router.wan):
        assert "ttl=63" in near.host.run("ping", "-c1", far.address)
        carry(near, far, count=200, size=1472)

    state = router.state_of(router.wan)
    assert (state["driver"], state["rx_queues"]) == ("net_e1000_igb", 2)
    assert router.ask("status")["hugepages"]


def test_reports_the_hardware(router):
    hardware = router.ask("interface hardware wan")
    assert (hardware["link"]["up"], hardware["link"]["speed_mbps"]) == (True, 1000)
    assert hardware["pause"] == "off"


def test_pause_frames_are_turned_on_and_off(router):
    for pause in "both", "off":
        router.run(f"hopctl interface set wan pause {pause}")
        assert router.ask("interface hardware wan")["pause"] == pause


def busiest_thread(router):
    """The share of a core that it takes over three seconds."""
    sample = f"cat /proc/{router.pid()}/task/*/schedstat"
    start = time.monotonic()
    before, after = router.run(f"{sample}; echo; sleep 3; {sample}").split("\n\n")
    nanoseconds = max(
        int(late.split()[0]) - int(early.split()[0])
        for early, late in zip(before.splitlines(), after.splitlines(), strict=True)
    )
    return nanoseconds / 1e9 / (time.monotonic() - start)


def test_idle_workers_sleep_and_lose_no_burst(router):
    # Emulation makes each wake-up many times dearer, so this only tells sleeping from polling.
    share = busiest_thread(router)
    print(f"the busiest thread takes {share:.1%} of a core")
    assert share < 0.25
    carry(router.wan, router.lan, count=500)


def test_jumbo_frames(router):
    router.run(f"cp {CONFIG} plain.yaml; sed -i '/device:/a\\    mtu: 9000' {CONFIG}")
    try:
        router.restart()
        carry(router.wan, router.lan, count=20, size=9000 - 28)
        carry(router.lan, router.wan, count=20, size=9000 - 28)
    finally:
        router.run(f"mv plain.yaml {CONFIG}")
        router.restart()
