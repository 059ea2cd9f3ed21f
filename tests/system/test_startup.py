"""Starting, refusing to start, and stopping."""

import json
import signal

import pytest

from rig.packets import only, udp
from rig.waiting import PATIENCE

TAP = {"name": "wan", "device": "net_tap0,iface=wan0", "addresses": ["192.0.2.1/24"]}
BROKEN_DEVICES = {
    "absent PCI device": "0000:fe:1f.7",
    "unknown driver": "net_nonesuch0",
    "failing driver": "net_tap9,iface=lo",
}


def refusal(lab, *options):
    """The one line with which hopd refuses its config."""
    result = lab.router.run(*options, "--config", lab.router.config_path)
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def place_of(lab, text):
    lines = lab.router.config_path.read_text().splitlines()
    return "hopd.yaml:" + str(next(n for n, line in enumerate(lines, 1) if text in line))


def devices_ever_made(lab):
    """Linux numbers a namespace's devices in turn, so a new one tells how many came before."""
    lab.switch.ip("tuntap add witness mode tap")
    return json.loads(lab.switch.run("ip", "-json", "link", "show", "witness"))[0]["ifindex"] - 2


@pytest.mark.parametrize("options", [[], ["--check"]], ids=["run", "check"])
@pytest.mark.parametrize(
    ("config", "culprit", "hint"),
    [
        pytest.param({"interfaces": [TAP | {"adresses": []}]}, "adresses", "addresses", id="key"),
        pytest.param({"interfaces": [TAP | {"mtu": 20}]}, "mtu", "68", id="range"),
        pytest.param({"fib": {"ipv4": "trie"}}, "trie", "dxr", id="choice"),
        pytest.param(
            {"routes": ["10.1.2.3/16 via 192.0.2.7"]}, "10.1.2.3", "10.1.0.0/16", id="route"
        ),
    ],
)
def test_a_wrong_config_is_named_by_line(lab, options, config, culprit, hint):
    lab.router.write_config({"interfaces": [TAP]} | config)

    message = refusal(lab, *options)
    assert f"{place_of(lab, culprit)}:" in message
    assert culprit in message
    assert hint in message


def test_a_config_that_is_missing_or_not_yaml(lab):
    assert "hopd.yaml" in refusal(lab)
    assert "No such file" in refusal(lab)

    lab.router.config_path.write_text("interfaces:\n  - name: wan\n\tdevice: net_tap0\n")
    assert "hopd.yaml:3:" in refusal(lab)


@pytest.mark.parametrize("options", [[], ["--check"]], ids=["run", "check"])
def test_a_route_file_that_is_missing_or_wrong(lab, options):
    lab.router.write_config({"interfaces": [TAP], "route_files": ["routes.txt"]})
    message = refusal(lab, *options)
    assert "routes.txt" in message
    assert "No such file" in message

    lines = [f"10.{i}.0.0/16 via 192.0.2.7\n" for i in range(100)]
    lines[41] = "10.41.2.3/16 via 192.0.2.7\n"
    (lab.folder / "routes.txt").write_text("".join(lines))
    message = refusal(lab, *options)
    assert "routes.txt:42:" in message
    assert "10.41.0.0/16" in message


@pytest.mark.parametrize("cores", [{"control": 999}, {"workers": [999]}], ids=["control", "worker"])
def test_a_core_that_does_not_exist(lab, cores):
    lab.router.write_config({"interfaces": [TAP], "cores": cores})

    message = refusal(lab)
    assert "999" in message
    assert "hopd.yaml:" in message


@pytest.mark.parametrize(
    "arguments", [[], ["--check"], ["--config"], ["--nonsense"], ["--config", "a.yaml", "extra"]]
)
def test_wrong_usage(lab, arguments):
    result = lab.router.run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--config" in result.stderr or "--help" in result.stderr


def test_check_touches_no_device_and_no_state(lab):
    absent = {"name": "lan", "device": BROKEN_DEVICES["absent PCI device"]}
    lab.router.write_config({"interfaces": [TAP, absent], "routes": ["default via 192.0.2.7"]})

    assert lab.router.run("--check", "--config", lab.router.config_path).returncode == 0
    assert devices_ever_made(lab) == 0
    assert list(lab.folder.iterdir()) == [lab.router.config_path]


@pytest.mark.parametrize("device", BROKEN_DEVICES.values(), ids=BROKEN_DEVICES)
def test_a_broken_device_gets_one_message_and_the_others_forward(lab, device):
    a, b = lab.peers(2)
    lab.start(interfaces=[{"name": "broken", "device": device, "addresses": ["192.0.2.1/24"]}])

    assert only(lab.exchange(a, udp(a.address, b.address)), b).dst == b.mac
    log = lab.router.log()
    (message,) = (line for line in log if device.split(",")[0] in line)
    assert "broken" in message
    assert "hopd.yaml:" in message
    assert all(line.startswith("hopd: ") for line in log)


def test_hopd_ends_if_no_device_starts(lab):
    devices = list(BROKEN_DEVICES.values())
    interfaces = [{"name": f"broken{i}", "device": device} for i, device in enumerate(devices)]
    lab.router.write_config({"interfaces": interfaces})

    result = lab.router.run("--config", lab.router.config_path)
    lines = result.stderr.splitlines()
    assert result.returncode == 1
    for interface in interfaces:
        assert sum(interface["name"] in line for line in lines) == 1, result.stderr
    assert all(line.startswith("hopd: ") for line in lines), result.stderr
    assert "hopd: forwarding" not in result.stderr


def test_forwards_without_hugepages(lab):
    a, b = lab.peers(2)
    lab.start(eal=["--no-huge"])

    assert only(lab.exchange(a, udp(a.address, b.address)), b).dst == b.mac


def test_chooses_its_cores_and_removes_its_tap_when_interrupted(lab):
    lab.start(interfaces=[TAP], cores={})
    assert "wan0" in lab.switch.ip("link show")

    lab.router.process.send_signal(signal.SIGINT)
    assert lab.router.process.wait(PATIENCE) == 0
    assert "wan0" not in lab.switch.ip("link show")
