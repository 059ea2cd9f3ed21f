"""Cables and cards come and go under one running hopd."""

import pytest
from machine import PATIENCE
from network import carry

from rig.waiting import wait_for


@pytest.fixture(autouse=True)
def same_process(router):
    pid = router.pid()
    yield
    assert router.pid() == pid


def test_a_lost_link_withdraws_its_routes_until_it_is_back(router):
    def interface_towards_lan():
        return router.ask(f"route get {router.lan.address}")["paths"][0]["dev"]

    router.machine.set_cable(router.lan, plugged=False)
    try:
        router.wait_for_state(router.lan, "down")
        assert interface_towards_lan() == "wan"  # by the default route
        assert router.wan.reaches(router.wan.router_address)
    finally:
        router.machine.set_cable(router.lan, plugged=True)
    router.wait_for_state(router.lan, "up")
    assert interface_towards_lan() == "lan"
    router.wait_until_forwarding()


def test_a_removed_nic_is_let_go_and_taken_again(router):
    machine, lan = router.machine, router.lan
    has_interface = f"test -e /sys/bus/pci/devices/{lan.pci_address}/net"

    with router.wan.pinging(lan.address), lan.pinging(router.wan.address):
        machine.remove_nic(lan)
        router.wait_for_state(lan, "failed")
        wait_for(lambda: not machine.has_nic(lan), "the guest to let go of it", PATIENCE / 3)
    assert router.wan.reaches(router.wan.router_address)

    machine.add_nic(lan)
    wait_for(lambda: router.attempt(has_interface)[0] == 0, "Linux to take it", PATIENCE / 3)
    assert router.state_of(lan)["link"] == "failed"
    router.run(f"dpdk-devbind.py --bind=vfio-pci {lan.pci_address}")
    router.wait_for_state(lan, "up")
    router.wait_until_forwarding()
    carry(lan, router.wan, count=200)


def test_a_port_is_shut_down_and_brought_back(router):
    router.run("hopctl interface set lan down")
    router.wait_for_state(router.lan, "disabled")
    assert not router.wan.reaches(router.lan.address)

    router.run("hopctl interface set lan up")
    router.wait_for_state(router.lan, "up")
    router.wait_until_forwarding()
