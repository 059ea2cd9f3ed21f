"""hopd --doctor, and hopd's choice of cores, on made-up servers."""

import os
import re
import socket

import pytest
import yaml

from rig.hopd import ONE_WORKER
from rig.server import BRIDGE, DISK_CONTROLLER, SMALL_PAGES, Server, build_fake_cores

CORES = {"control": 0, "workers": ["1-3"]}
BIND = "dpdk-devbind.py --bind=vfio-pci "
OTHER = "00fe:03:00.7"


@pytest.fixture(scope="module")
def fake_cores(tmp_path_factory):
    return build_fake_cores(tmp_path_factory.mktemp("preload"))


@pytest.fixture
def bare(tmp_path_factory, fake_cores):
    return Server(tmp_path_factory.mktemp("s"), fake_cores)  # short, for the socket's path


@pytest.fixture
def server(bare):
    """Ready in every way, once it has a NIC."""
    bare.set_processors(nodes=1, cores=4)
    bare.isolate("1-3")
    bare.set_hugepages(0, 1024)
    return bare


def suggested_cores(finding):
    return yaml.safe_load(finding.text.partition("in the config, write cores:")[2])


def pages_asked_for(finding):
    pattern = rf"echo (\d+) > /sys/devices/system/node/node(\d)/{SMALL_PAGES}/nr_hugepages"
    return {int(node): int(pages) for pages, node in re.findall(pattern, finding.command)}


def test_a_ready_server_passes_every_check_and_is_left_as_it_was(server):
    server.add_nic()
    server.add_nic()

    report = server.doctor(cores=CORES)
    assert report.complaints == []
    assert len(report.findings) == 2 * 4 + 6
    assert {path.name for path in server.folder.iterdir()} == {"sys", "hopd.yaml"}


def test_virtual_devices_need_nothing(bare):
    bare.set_processors(nodes=1, cores=4)
    assert bare.doctor(interfaces=[{"name": "a", "device": "net_tap0"}]).complaints == []


@pytest.mark.parametrize("driver", ["ixgbe", None])
def test_an_unbound_nic(server, driver):
    nic = server.add_nic(driver)

    report = server.doctor(cores=CORES)
    assert report.complaints == ["driver"]
    assert report["driver"] == ("FAULT", f"it is bound to {driver or 'no driver'}", BIND + nic)


def test_a_nic_that_linux_uses_and_a_missing_module(server):
    nic = server.add_nic("ixgbe")
    server.write(f"bus/pci/devices/{nic}/net/eno1/flags", "0x1003")
    server.write(f"bus/pci/devices/{nic}/net/unused/flags", "0x1002")
    (server.sys / "bus/pci/drivers/vfio-pci").rename(server.sys / "bus/pci/drivers/other")

    found = server.doctor(cores=CORES)["driver"]
    assert "Linux is using it as eno1" in found.text
    assert found.command == f"ip link set eno1 down && modprobe vfio-pci && {BIND}{nic}"


def test_a_mistyped_address_is_never_offered_for_binding(server):
    server.add_device(OTHER, "ahci", 1001, DISK_CONTROLLER)
    for server.nics, text in ([OTHER], "no NIC"), (["00fe:09:00.0"], "no such PCI device"):
        report = server.doctor(cores=CORES)
        assert report.complaints == ["device"]
        assert text in report["device"].text
        assert "--status" in report["device"].command


@pytest.mark.parametrize(
    ("table", "advice"),
    [("DMAR", "intel_iommu=on"), ("IVRS", "amd_iommu=off"), ("APIC", "unsafe_noiommu_mode")],
)
def test_no_iommu(server, table, advice):
    server.add_nic("ixgbe", group=None)
    server.write(f"firmware/acpi/tables/{table}", "")

    found = server.doctor(cores=CORES)["iommu"]
    assert found.severity == "FAULT"
    assert advice in found.text + found.command


def test_doing_without_an_iommu_is_only_advised_against(server):
    server.add_nic("uio_pci_generic", group=None)
    server.add_nic()
    server.write("kernel/iommu_groups/1000/name", "vfio-noiommu")

    report = server.doctor(cores=CORES)
    assert (report.complaints, report["iommu"].severity) == (["iommu", "iommu"], "advice")


def test_uio_does_not_work_behind_an_iommu(server):
    nic = server.add_nic("uio_pci_generic")
    server.write("kernel/iommu_groups/1000/type", "DMA-FQ")

    found = server.doctor(cores=CORES)["driver"]
    assert (found.severity, found.command) == ("FAULT", BIND + nic)


def test_a_mellanox_card_keeps_its_driver(server):
    server.add_nic("mlx5_core", group=None)
    assert server.doctor(cores=CORES).complaints == []


@pytest.mark.parametrize("driver", ["pcieport", "pci-stub", None])
def test_harmless_company_in_the_group(server, driver):
    server.add_nic()
    server.add_device(OTHER, driver, 1000, BRIDGE)
    assert server.doctor(cores=CORES).complaints == []


def test_another_nic_in_the_group_must_be_bound_too(server):
    server.add_nic()
    server.add_device(OTHER, "ixgbe", 1000)

    found = server.doctor(cores=CORES)["group"]
    assert (found.severity, found.command) == ("FAULT", BIND + OTHER)


def test_no_command_takes_away_a_disk_in_the_group(server):
    server.add_nic()
    server.add_device(OTHER, "ahci", 1000, DISK_CONTROLLER)

    found = server.doctor(cores=CORES)["group"]
    assert (found.severity, found.command) == ("FAULT", "")
    assert OTHER in found.text


def test_asks_for_just_enough_hugepages_on_each_node(bare):
    bare.set_processors(nodes=2, cores=4)
    for node in 0, 1:
        bare.add_nic(node=node)
        bare.set_hugepages(node, free=1, used=100)

    found = bare.doctor()["hugepages"]
    asked = pages_asked_for(found)
    assert (found.severity, set(asked)) == ("FAULT", {0, 1})
    for node, pages in asked.items():
        bare.set_hugepages(node, free=pages - 100, used=100)
    assert bare.doctor()["hugepages"].severity == "ok"
    bare.set_hugepages(1, free=asked[1] - 101, used=100)
    assert pages_asked_for(bare.doctor()["hugepages"]) == {1: asked[1]}


def test_hugepages_on_the_far_node_are_only_slower(bare):
    bare.set_processors(nodes=2, cores=4)
    bare.add_nic(node=1)
    bare.set_hugepages(0, 1024)

    found = bare.doctor()["hugepages"]
    assert (found.severity, set(pages_asked_for(found))) == ("advice", {1})


def test_gigabyte_pages_count_and_a_nic_may_have_no_node(server):
    server.add_nic(node=-1)
    server.set_hugepages(0, 0)
    assert "> /sys/kernel/mm/" in server.doctor(cores=CORES)["hugepages"].command

    server.write("kernel/mm/hugepages/hugepages-1048576kB/free_hugepages", 1)
    assert server.doctor(cores=CORES).complaints == []


def test_the_pages_of_a_running_hopd_count_as_free(server):
    server.add_nic()
    server.set_hugepages(0, free=0, used=300)
    maps = server.folder / "numa_maps"
    maps.write_text(
        "7f00 default anon=900 dirty=900 N0=900 kernelpagesize_kB=4\n"
        "1002 prefer:0 file=/memfd:seg\\040(deleted) huge dirty=305 N0=300 N1=5 "
        "kernelpagesize_kB=2048\n"
    )
    server.mounts[f"/proc/{os.getpid()}/numa_maps"] = maps
    assert server.doctor(cores=CORES).complaints == ["hugepages"]

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(server.socket_path))
        listener.listen()
        report = server.doctor(cores=CORES)
    assert report.complaints == []
    assert "the running hopd has 600 MB" in report["hugepages"].text


def test_a_low_limit_on_locked_memory(server):
    server.add_nic()
    limited = ["prlimit", "--memlock=65536"]
    assert server.doctor(limited, cores=CORES).complaints == []

    found = server.doctor([*limited, "setpriv", "--bounding-set=-ipc_lock"], cores=CORES)["memlock"]
    assert found.severity == "FAULT"
    assert "--memlock=unlimited" in found.command


@pytest.mark.parametrize(
    ("processors", "nic_nodes", "workers"),
    [
        ((1, 4, 2), [0], "1-3"),
        ((1, 4, 2, True), [0], "2,4,6"),
        ((2, 4, 2), [0, 0], "1-3"),
        ((2, 4, 2), [1, 1], "4-7"),
        ((2, 4, 2), [0, 1], "1-7"),
        ((2, 4, 2), [-1], "1-7"),
        ((2, 32, 2), [1], "32-47"),
        ((2, 32, 2), [0, 1], "1-8,32-39"),
        ((2, 1, 2), [0], "1"),
        ((1, 1, 2), [0], "1"),
        ((1, 1, 1), [0], "0"),
    ],
    ids=str,
)
def test_the_default_is_a_worker_for_each_physical_core_near_the_nics(
    bare, processors, nic_nodes, workers
):
    bare.set_processors(*processors)
    for node in nic_nodes:
        bare.add_nic(node=node)

    assert bare.doctor()["threads"].text.startswith(f"control on 0, workers on {workers} (")


def test_the_control_thread_avoids_a_workers_sibling(bare):
    bare.set_processors(nodes=1, cores=4, threads=2, adjacent=True)
    bare.add_nic()
    assert bare.doctor(cores={"workers": [0, 2]})["threads"].text.startswith("control on 4,")


@pytest.mark.parametrize(
    ("check", "control", "workers"),
    [("siblings", 0, [4, 12]), ("siblings", 12, [4]), ("locality", 0, [1, 4]), ("threads", 4, [4])],
)
def test_badly_chosen_cores_get_a_setting_that_mends_them(bare, check, control, workers):
    bare.set_processors(nodes=2, cores=4, threads=2)
    bare.add_nic(node=1)

    found = bare.doctor(cores={"control": control, "workers": workers})[check]
    assert found.severity == "advice"
    assert bare.doctor(cores=suggested_cores(found)).complaints == ["hugepages", "isolation"]


def test_nics_on_two_nodes(bare):
    bare.set_processors(nodes=2, cores=4)
    bare.add_nic(node=0)
    bare.add_nic(node=1)
    assert bare.doctor()["locality"].severity == "advice"


def test_isolation_covers_the_siblings_and_keeps_what_is_isolated(bare):
    bare.set_processors(nodes=1, cores=8, threads=2)
    bare.add_nic()
    assert suggested_cores(bare.doctor()["isolation"]) == {"control": 0, "workers": ["1-7"]}

    bare.isolate("7")
    found = bare.doctor(cores=CORES)["isolation"]
    assert found.severity == "advice"
    assert "isolcpus=1-3,7,9-11 " in found.command
    bare.isolate("1-3,7,9-11")
    assert bare.doctor(cores=CORES)["isolation"].severity == "ok"


def test_isolated_cores_that_go_unused(bare):
    bare.set_processors(nodes=1, cores=8)
    bare.add_nic()
    bare.isolate("4-7")
    bare.allowed_cores = 4
    assert suggested_cores(bare.doctor()["isolation"]) == {"control": 0, "workers": ["4-7"]}


@pytest.mark.parametrize("check", ["iommu", "driver", "group", "hugepages"])
def test_a_failed_start_gives_the_doctors_advice(bare, check):
    bare.set_processors(nodes=1, cores=os.cpu_count())
    bare.add_nic("ixgbe" if check == "driver" else "vfio-pci", None if check == "iommu" else 1000)
    if check == "group":
        bare.add_device(OTHER, "ixgbe", 1000)

    found = bare.doctor(cores=ONE_WORKER)[check]
    assert found.severity == "FAULT"
    assert f"{found.text}; run: {found.command}" in bare.failed_start(cores=ONE_WORKER)
