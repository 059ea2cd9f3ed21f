"""The package, the unit and the doctor, on a machine that really needs them."""

from network import carry
from router import CONFIG, DOCTOR, commands_in

REPACK_AS_NEWER = """
mkdir newer
for package in hopd hopctl; do
    dpkg-deb --raw-extract ${package}_*.deb newer/$package
    sed -Ei 's/^Version: .*/&+1/; s/(hopctl \\(= [^)]*)/\\1+1/' newer/$package/DEBIAN/control
    [ ! -d bin ] || cp bin/$package newer/$package/usr/bin/
    dpkg-deb -Znone --build newer/$package newer
done
"""


def test_a_reload_applies_the_file_and_refuses_a_bad_one(router):
    pid = router.pid()
    router.run(f"cp {CONFIG} plain.yaml")
    try:
        router.run(f"echo '  - blackhole {router.lan.address}/32' >> {CONFIG}")
        router.run("systemctl reload hopd")
        assert not router.wan.reaches(router.lan.address)

        router.run(f"echo 'nonsense: 1' >> {CONFIG}")
        assert router.attempt("systemctl reload hopd")[0] != 0
    finally:
        router.run(f"mv plain.yaml {CONFIG}; systemctl reload hopd")
    assert router.pid() == pid


def test_an_upgrade_does_not_restart_the_router(router):
    pid = router.pid()
    router.run(REPACK_AS_NEWER + "apt install --yes ./newer/*.deb")

    assert router.run("dpkg-query --show hopd").endswith("+1")
    assert router.pid() == pid
    assert router.run(f"readlink /proc/{pid}/exe").endswith("(deleted)")
    carry(router.wan, router.lan, count=200)


def test_the_doctors_commands_are_enough(router):
    """So its count of hugepages is, too."""
    router.run(f"""
        systemctl stop hopd
        dpdk-devbind.py --bind=igb {router.wan.pci_address} {router.lan.pci_address}
        modprobe --remove vfio-pci
        sysctl vm.nr_hugepages=0
        udevadm settle
        name=$(ls /sys/bus/pci/devices/{router.wan.pci_address}/net)
        ip link set $name up
        ip address add {router.wan.router_address}/24 dev $name
    """)
    status, report = router.attempt(DOCTOR)
    print(report)
    assert status == 1
    assert "Linux is using it" in report
    *bindings, reservation = commands_in(report)

    for commands in bindings, [reservation]:
        assert router.attempt("systemctl start hopd")[0] != 0
        log = router.run("journalctl --unit hopd --lines 10")
        assert all(command in log for command in commands), log
        router.run("\n".join(commands))
    router.run(DOCTOR)
    router.restart()
    carry(router.wan, router.lan, count=200)
    assert "the running hopd has" in router.run(DOCTOR)


def test_it_forwards_again_after_a_reboot(router):
    router.machine.reboot()

    router.wait_until_forwarding()
    router.run(DOCTOR)
