"""A made-up server: a tree of files that hopd, in a mount namespace of its own, takes for /sys."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from .hopd import SANITIZER_REPORT
from .paths import HOPD
from .waiting import PATIENCE

NIC, DISK_CONTROLLER, BRIDGE = "0x020000", "0x010601", "0x060400"
SMALL_PAGES = "hugepages/hugepages-2048kB"
FINDING = re.compile(r"^  (ok|advice|FAULT) +(\w+) +(.*)\n(?: +run: (.*)\n)?", re.MULTILINE)


class Finding(NamedTuple):
    severity: str
    text: str
    command: str


class Report:
    """Of a check that is made for several interfaces, `report[check]` is the first."""

    def __init__(self, result):
        print(result.stdout)
        assert result.stderr == ""
        self.findings = [(m[1], Finding(m[0], *m[2:])) for m in FINDING.findall(result.stdout)]
        self.complaints = [check for check, found in self.findings if found.severity != "ok"]
        assert result.returncode == any(found.severity == "FAULT" for _, found in self.findings)

    def __getitem__(self, check):
        return next(found for name, found in self.findings if name == check)


def build_fake_cores(folder):
    library = folder / "fake_cores.so"
    source = Path(__file__).with_name("fake_cores.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


class Server:
    def __init__(self, folder, fake_cores):
        self.folder, self.sys = folder, folder / "sys"
        self.fake_cores = fake_cores
        self.socket_path = folder / "api.sock"
        self.mounts = {"/sys": self.sys}
        self.nics, self.allowed_cores, self.pages = [], 0, {}
        self.write("bus/pci/drivers/vfio-pci/bind", "")
        (self.sys / "module").mkdir()

    def write(self, path, text):
        (self.sys / path).parent.mkdir(parents=True, exist_ok=True)
        (self.sys / path).write_text(f"{text}\n")

    def set_processors(self, nodes, cores, threads=1, adjacent=False):
        """Siblings are numbered as on most Intel servers, or next to each other."""
        physical = nodes * cores
        self.allowed_cores = physical * threads
        self.write("devices/system/cpu/online", f"0-{self.allowed_cores - 1}")
        for core in range(physical):
            siblings = [
                core * threads + n if adjacent else core + n * physical for n in range(threads)
            ]
            for sibling in siblings:
                folder = f"devices/system/cpu/cpu{sibling}"
                self.write(f"{folder}/topology/thread_siblings_list", ",".join(map(str, siblings)))
                self.write(f"{folder}/topology/core_id", core)
                self.write(f"{folder}/node{core // cores}/cpulist", "")

    def isolate(self, cores):
        self.write("devices/system/cpu/isolated", cores)

    def set_hugepages(self, node, free, used=0):
        self.pages[node] = (free, used)
        totals = [sum(column) for column in zip(*self.pages.values(), strict=True)]
        for folder, (unused, taken) in [
            (f"devices/system/node/node{node}", (free, used)),
            ("kernel/mm", totals),
        ]:
            self.write(f"{folder}/{SMALL_PAGES}/free_hugepages", unused)
            self.write(f"{folder}/{SMALL_PAGES}/nr_hugepages", unused + taken)

    def add_device(self, address, driver, group, kind=NIC, node=0):
        folder = self.sys / "bus/pci/devices" / address
        facts = {"class": kind, "numa_node": node, "vendor": "0x8086", "device": "0x10fb"}
        for name, value in facts.items():
            self.write(folder / name, value)
        if driver:
            (folder / "driver").symlink_to(f"../../drivers/{driver}")
        if group is not None:
            self.write(f"kernel/iommu_groups/{group}/devices/{address}", "")
            (folder / "iommu_group").symlink_to(f"../../../../kernel/iommu_groups/{group}")

    def add_nic(self, driver="vfio-pci", group=1000, node=0):
        """One that the config names. No real machine has its address or its group."""
        address = f"00fe:03:00.{len(self.nics)}"
        self.nics.append(address)
        self.add_device(address, driver, group, node=node)
        return address

    def run(self, *options, config, wrapper=()):
        path = self.folder / "hopd.yaml"
        interfaces = [{"name": f"p{n}", "device": nic} for n, nic in enumerate(self.nics)]
        own = {"api": {"socket": str(self.socket_path)}, "state_dir": str(self.folder / "state")}
        path.write_text(json.dumps(own | {"interfaces": interfaces} | config))
        mounts = "".join(f"mount --bind {made} {real} && " for real, made in self.mounts.items())
        private = ["unshare", "--mount", "--net", "sh", "-c", mounts + 'exec "$@"', "sh"]
        command = [*private, *wrapper, HOPD, *options, "--config", path]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def doctor(self, wrapper=(), **config):
        environment = [
            f"LD_PRELOAD={self.fake_cores}",
            f"FAKE_CORES={self.allowed_cores}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        ]
        return Report(self.run("--doctor", config=config, wrapper=[*wrapper, "env", *environment]))

    def failed_start(self, **config):
        """The log. This hopd runs on the real cores."""
        result = self.run(config=config)
        assert result.returncode == 1
        return result.stderr
