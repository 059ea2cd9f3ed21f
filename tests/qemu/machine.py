"""A QEMU guest whose NICs are its only network. Its disk is thrown away afterwards."""

import base64
import json
import socket
import subprocess
from contextlib import closing

from rig.namespace import Namespace

PATIENCE = 180  # seconds; the guest is emulated, and shares the host's few cores
KERNEL_ARGUMENTS = "root=/dev/vda rw console=ttyS0 quiet mitigations=off"


def qemu_command(root):
    """QEMU runs on the libraries that were unpacked with it."""
    libraries = [root / "lib/x86_64-linux-gnu", root / "usr/lib/x86_64-linux-gnu"]
    return [
        *(libraries[0] / "ld-linux-x86-64.so.2", "--library-path", ":".join(map(str, libraries))),
        root / "usr/bin/qemu-system-x86_64",
        *("-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios"),
    ]


def channel():
    """A text stream for us, and a socket for QEMU."""
    ours, theirs = socket.socketpair()
    with ours:
        ours.settimeout(PATIENCE)
        return ours.makefile("rw"), theirs


def nic_properties(link):
    return {
        "driver": "igb",
        "id": link.name,
        "bus": f"slot-{link.name}",
        "netdev": f"cable-{link.name}",
        "mac": link.router_mac,
        "romfile": "",
    }


class Machine:
    def __init__(self, cache, shared_folder, links):
        self.agent, agent_end = channel()
        self.monitor, monitor_end = channel()
        options = [
            "-machine q35 -accel tcg -cpu Nehalem -smp 3 -m 3072 -nodefaults -display none",
            "-device intel-iommu,intremap=on",
            f"-chardev socket,id=monitor,fd={monitor_end.fileno()} -mon monitor,mode=control",
            f"-chardev socket,id=agent,fd={agent_end.fileno()}",
            "-device virtio-serial -device virtserialport,chardev=agent,name=agent",
        ]
        command = [
            *qemu_command(cache / "qemu"),
            *" ".join(options).split(),
            *("-kernel", cache / "root/vmlinuz", "-initrd", cache / "root/initrd.img"),
            *("-append", KERNEL_ARGUMENTS, "-serial", f"file:{cache}/console.log"),
            *("-drive", f"file={cache}/disk.img,format=raw,if=virtio,snapshot=on"),
            "-virtfs",
            f"local,path={shared_folder},mount_tag=host,security_model=none,readonly=on",
        ]
        for number, link in enumerate(links, 1):
            command += ["-device", f"pcie-root-port,id=slot-{link.name},chassis={number}"]
            command += ["-netdev", f"tap,id=cable-{link.name},fd={link.tap}"]
            command += ["-device", json.dumps(nic_properties(link))]
        with agent_end, monitor_end, closing(Namespace()) as nowhere:
            inherited = [agent_end.fileno(), monitor_end.fileno(), *(link.tap for link in links)]
            self.process = nowhere.spawn(*command, pass_fds=inherited, stdin=subprocess.DEVNULL)

    def close(self):
        self.process.kill()
        self.process.wait()

    def wait_for_boot(self):
        assert self.agent.readline() == "ready\n", "the guest did not boot; see console.log"

    def start(self):
        self.ask_qemu("qmp_capabilities")
        self.wait_for_boot()

    def reboot(self):
        self.run("systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
        self.wait_for_boot()

    def attempt(self, script):
        """The status and output of a script, which ends at the first command that fails."""
        print(base64.b64encode(script.encode()).decode(), file=self.agent, flush=True)
        status, output = self.agent.readline().split(" ")
        return int(status), base64.b64decode(output).decode(errors="replace").rstrip("\n")

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output

    def ask_qemu(self, command, **arguments):
        request = {"execute": command, "arguments": arguments}
        print(json.dumps(request), file=self.monitor, flush=True)
        while "return" not in (answer := json.loads(self.monitor.readline())):
            assert "error" not in answer, answer
        return answer["return"]

    def set_cable(self, link, plugged):
        self.ask_qemu("set_link", name=link.name, up=plugged)

    def remove_nic(self, link):
        self.ask_qemu("device_del", id=link.name)

    def add_nic(self, link):
        self.ask_qemu("device_add", **nic_properties(link))

    def has_nic(self, link):
        devices = self.ask_qemu("qom-list", path="/machine/peripheral")
        return any(device["name"] == link.name for device in devices)
