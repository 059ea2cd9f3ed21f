"""The guest as its operator sees it, set up by the commands of docs/deploy.md."""

import json
import re

from machine import PATIENCE
from network import PORT, carry

from rig.paths import PROJECT
from rig.waiting import wait_for

CONFIG = "/etc/hopd/hopd.yaml"
DOCTOR = f"hopd --doctor --config {CONFIG}"


def commands_in(report):
    """What the doctor says to run for the faults."""
    return re.findall(r"^ +FAULT .*\n +run: (.*)$", report, re.MULTILINE)


class Router:
    def __init__(self, machine, wan, lan):
        self.machine, self.wan, self.lan = machine, wan, lan
        self.run, self.attempt = machine.run, machine.attempt

    def steps_of_the_guide(self):
        """Its `sh` blocks, with this machine's PCI addresses."""
        page = (PROJECT / "docs/deploy.md").read_text()
        page = page.replace("0000:03:00.0", self.wan.pci_address)
        page = page.replace("0000:03:00.1", self.lan.pci_address)
        return re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)

    def ask(self, words):
        return json.loads(self.run(f"hopctl --json {words}"))

    def state_of(self, link):
        (interface,) = self.ask(f"interface show {link.name}")["interfaces"]
        return interface["state"]

    def pid(self):
        return int(self.run("systemctl show --value --property MainPID hopd"))

    def wait_for_state(self, link, state):
        def has_state():
            return self.state_of(link)["link"] == state

        wait_for(has_state, f"{link.name} to be {state}", PATIENCE / 3)

    def wait_until_forwarding(self):
        wait_for(lambda: self.wan.reaches(self.lan.address), "a ping through hopd", PATIENCE / 3)

    def restart(self):
        self.run("systemctl restart hopd")
        self.wait_until_forwarding()

    def predict(self, source_port):
        """What hopctl says of a flow from wan to lan."""
        addresses = f"from {self.wan.address} to {self.lan.address}"
        return self.ask(f"rss flow wan {addresses} proto udp sport {source_port} dport {PORT}")

    def received_by_core(self):
        return {worker["core"]: worker["received"] for worker in self.ask("counters")["workers"]}

    def core_that_receives(self, source_port):
        """Sends the flow. Its frames far outnumber any ARP that comes meanwhile."""
        count, before = 100, self.received_by_core()
        carry(self.wan, self.lan, source_port, count)
        growth = {core: n - before[core] for core, n in self.received_by_core().items()}
        idle, busy = sorted(growth, key=growth.get)
        assert growth[busy] >= count, growth
        assert growth[idle] < 10, growth
        return busy
