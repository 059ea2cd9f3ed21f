"""What is done to the router meanwhile. Each actor has a thread, and its own keys of history."""

import signal
from contextlib import nullcontext

from rig.families import IPV4, IPV6
from rig.waiting import wait_for

from .model import BLOCKABLE, CHURNED, CONFIGURED, FILTERED_PORTS, LABELS, TURNING
from .network import FLAPPING, GATEWAYS, Path, config_of, label_line, route_line


class Actor:
    def __init__(self, soak, random):
        self.soak, self.api, self.history, self.random = soak, soak.api, soak.history, random

    def some_of(self, items):
        return [item for item in items if self.random.random() < 0.5]

    def path(self, gateway):
        labels = self.random.choice([(), (), (), (self.random.randrange(16, 1000),), (77, 78)])
        return Path(gateway, labels, self.random.randint(1, 4))

    def routes(self, cluster):
        counts = (0, 1, 1, 1, 1, 1, 2, 2, 3, 4)
        return {
            prefix: list(map(self.path, self.random.sample(GATEWAYS, self.random.choice(counts))))
            for prefix in self.some_of(cluster.prefixes)
        }


class Routes(Actor):
    """One cluster at a time, or several as the source's new content."""

    pause = 0.05

    def act(self):
        is_whole = self.random.random() < 0.1
        clusters = self.random.sample(CHURNED, 16 if is_whole else 1)
        new = {cluster.key: self.routes(cluster) for cluster in clusters}
        if is_whole:
            table = [new.get(c.key, self.history.now(c.key)) for c in CHURNED]
            lines = [route_line(*route) for routes in table for route in routes.items()]
            with self.history.changing(new):
                self.api.put("/v1/routes", "\n".join(lines), source="churn")
            return
        [(key, routes)] = new.items()
        old = self.history.now(key)
        gone = [prefix for prefix in old if prefix not in routes]
        if routes:
            with self.history.changing({key: old | routes}):
                lines = [route_line(*route) for route in routes.items()]
                self.api.post("/v1/routes", "\n".join(lines), source="churn")
        if gone:
            with self.history.changing(new):
                self.api.delete("/v1/routes", "\n".join(gone), source="churn")


class Table(Actor):
    """Thousands of routes that no probe takes, so that the tables grow and shrink."""

    pause = 2

    def act(self):
        lines = set()
        for _ in range(self.random.randrange(1, 3000)):
            n = self.random.getrandbits(16)
            paths = [Path(GATEWAYS[n % len(GATEWAYS)])]
            lines.add(route_line(f"21.{n >> 8}.{n & 255}.0/{24 + n % 3}", paths))
            lines.add(route_line(f"3001:{n >> 4:x}:{n:x}::/48", paths))
        self.api.put("/v1/routes", "\n".join(lines), source="table")


class Labels(Actor):
    pause = 0.3

    def act(self):
        routes = {
            label: self.path(self.random.choice(GATEWAYS)) if self.random.random() < 0.8 else None
            for label in self.random.sample(LABELS, len(LABELS) - 2)
        }
        with self.history.changing({"labels": routes}):
            lines = [label_line(*route) for route in routes.items()]
            self.api.put("/v1/routes", "\n".join(lines), source="labels")


class Blocklist(Actor):
    pause = 0.2

    def act(self):
        address = self.random.choice(BLOCKABLE[IPV4] + BLOCKABLE[IPV6])
        blocked = self.history.now("blocked") ^ {address}
        with self.history.changing({"blocked": blocked}):
            method = "POST" if address in blocked else "DELETE"
            self.api.call(method, "/v1/blocklists/bad/entries", address)


class Links(Actor):
    pause = 0.7

    def act(self):
        port = self.random.choice(FLAPPING)
        with self.soak.links:
            if port == "eth4" and not self.history.now("eth4 enabled"):
                return
            state = "down" if self.history.now(port) else "up"
            with self.history.changing({port: state == "up"}, {port: TURNING}):
                self.soak.lab.switch.ip(f"link set {port} {state}")
                self.soak.await_link(port, state)


class Config(Actor):
    """Interfaces, VLANs, VRFs, bridges, filters and routes: by request, reload or SIGHUP."""

    pause = 0.4
    DISRUPTIVE = ("eth4 enabled", "vlan tag", "inlet vrf", "bridged port")
    is_as_in_file = True

    def choose(self):
        choice = self.random.choice
        values = {
            "config routes": {k: v for c in CONFIGURED for k, v in self.routes(c).items()},
            "entry": frozenset(self.some_of(FILTERED_PORTS)),
            "exit": frozenset(self.some_of(FILTERED_PORTS)),
            "mtu": choice([1400, 1500]),
            "eth4 enabled": choice([True, True, False]),
            "vlan tag": choice([10, 11, None]),
            "inlet vrf": choice(["main", "blue", "red"]),
            "bridged port": choice(["eth2", "eth3", None]),
        }
        keys = self.random.sample(list(values), self.random.randint(1, 3))
        return {key: values[key] for key in keys if values[key] != self.history.now(key)}

    def apply(self, config, how):
        router = self.soak.lab.router
        if how == "request":
            self.api.patch("/v1/config", config)
        else:
            router.write_config(config | self.soak.machine)
            if how == "signal" and self.is_as_in_file:
                router.process.send_signal(signal.SIGHUP)
                wait_for(
                    lambda: not self.api.get("/v1/config/diff")["changes"],
                    "the reload",
                    self.soak.patience,
                    pause=0.02,
                )
            else:
                self.api.post("/v1/config/reload", exact=True)
        self.is_as_in_file = how != "request"

    def act(self):
        new, how = self.choose(), self.random.choice(["request", "reload", "signal"])
        with self.soak.links if "eth4 enabled" in new else nullcontext():
            if not self.history.now("eth4"):  # enabling a tap would bring its link up too
                new.pop("eth4 enabled", None)
            config = config_of(self.soak.lab.links, lambda key: new.get(key, self.history.now(key)))
            with self.history.changing(new, dict.fromkeys(self.DISRUPTIVE, TURNING)):
                self.apply(config, how)
                if new.get("eth4 enabled"):
                    self.soak.await_link("eth4", "up")


class Reader(Actor):
    pause = 0.1
    PATHS = (
        "/metrics",
        "/v1/status",
        "/v1/counters",
        "/v1/config",
        "/v1/interfaces",
        "/v1/neighbors",
        "/v1/vrfs",
        "/v1/bridges",
        "/v1/blocklists/bad/entries",
        "/v1/fib",
        "/v1/routes?source=churn",
        "/v1/lookup?address=20.5.85.85",
        "/v1/trace?count=20",
        "/v1/capture?count=20",
    )

    def act(self):
        answer = self.api.request("GET", self.random.choice(self.PATHS))
        assert answer.status == 200, answer.body


class Verifier(Actor):
    pause = 10

    def act(self):
        assert self.api.fib_is_right(), self.api.get("/v1/fib/verify")


ACTORS = (Routes, Table, Labels, Blocklist, Links, Config, Reader, Verifier)
