"""Starts the router, the traffic and the actors, and examines what is left in the end."""

import re
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

from rig.api import Api
from rig.hopd import TWO_WORKERS
from rig.link import Cable
from rig.waiting import wait_for

from .changes import ACTORS
from .history import History
from .model import FIRST_STATE
from .network import PORTS, ROUTER_MAC, config_of
from .traffic import Traffic

MOST_GROWTH = 8 << 20  # bytes; tables and threads' heaps come and go by whole hugepages
REPORT_SECONDS = 60


class Soak:
    def __init__(self, lab, seed, patience=60, report=print):
        self.lab, self.seed, self.patience, self.report = lab, seed, patience, report
        self.api, self.history = Api.of(lab.router), History(FIRST_STATE)
        self.machine = {"cores": TWO_WORKERS}
        self.links = threading.Lock()  # for whoever takes one down or up
        self.is_over = threading.Event()
        self.n_acts, self.sizes = Counter(), []
        for _ in PORTS:
            lab.add(Cable)
        lab.links[0].config["mac"] = ROUTER_MAC
        lab.router.start_timeout = 60
        lab.router.start(config_of(lab.links, self.history.now) | self.machine)
        for port in PORTS:
            self.await_link(port, "up")

    def await_link(self, port, state):
        if state == "up":
            self.lab.switch.wait_until_up(port)
        path = f"/v1/interfaces/{port}"
        wait_for(
            lambda: self.api.get(path)["state"]["link"] == state,
            f"{port} to be {state}",
            self.patience,
            pause=0.02,
        )
        # A change is answered only when the tables have followed all that came before it.
        self.api.post("/v1/routes", "blackhole 192.0.2.0/24", source="barrier")

    def perform(self, kind):
        random = Random(f"{self.seed} {kind.__name__}")
        actor = kind(self, random)
        while not self.is_over.wait(random.uniform(0, 2 * kind.pause)):
            actor.act()
            self.n_acts[kind.__name__.lower()] += 1

    def resident_size(self):
        status = Path(f"/proc/{self.lab.router.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) << 10

    def buffers_in_use(self):
        return sum(pool["in_use"] for pool in self.api.get("/v1/counters")["pools"])

    def tell(self, seconds, traffic):
        figures = ", ".join(f"{n} {name}" for name, n in traffic.tally.items())
        acts = ", ".join(f"{name} {n}" for name, n in sorted(self.n_acts.items()))
        self.report(f"{seconds:.0f} s: {figures}; {acts}; {self.sizes[-1][1] >> 10} kB resident")

    def stir(self, seconds, traffic, actors):
        start, next_report = time.monotonic(), REPORT_SECONDS
        with ThreadPoolExecutor(len(actors)) as pool:
            outcomes = [pool.submit(self.perform, kind) for kind in actors]
            try:
                while (elapsed := time.monotonic() - start) < seconds:
                    assert self.lab.router.process.poll() is None, "hopd has ended"
                    if any(outcome.done() for outcome in outcomes):
                        break
                    traffic.run_round()
                    self.sizes.append((elapsed / seconds, self.resident_size()))
                    if elapsed >= next_report:
                        next_report += REPORT_SECONDS
                        self.tell(elapsed, traffic)
            finally:
                self.is_over.set()
            while not all(outcome.done() for outcome in outcomes):
                traffic.run_round()  # a capture is waiting for it, perhaps
        for outcome in outcomes:
            outcome.result()
        traffic.run_round()
        self.tell(seconds, traffic)

    def growth(self):
        """From the middle of the run to its end."""

        def size_near(part):
            nearest = sorted(self.sizes, key=lambda sample: abs(sample[0] - part))
            return statistics.median(size for _, size in nearest[: len(nearest) // 10 + 1])

        return size_near(1) - size_near(0.5)

    def run(self, seconds, actors=ACTORS):
        """The books are checked afterwards, as the lab closes."""
        n_buffers = min(self.buffers_in_use() for _ in range(20))
        random = Random(f"{self.seed} traffic")
        with closing(Traffic(self.lab.switch, self.history, random, self.patience)) as traffic:
            self.stir(seconds, traffic, actors)
        assert self.api.fib_is_right()
        wait_for(
            lambda: self.buffers_in_use() <= n_buffers,
            f"no more than the first {n_buffers} buffers to be in use",
            self.patience,
        )
        self.report(f"the resident size grew by {self.growth() / 1024:.0f} kB in the second half")
        assert self.growth() <= MOST_GROWTH, "memory is not flat"
        return traffic.tally
