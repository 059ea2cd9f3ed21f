"""kill -9 during writes: what was acknowledged is there afterwards, and nothing is half there."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from rig.api import BROKEN, crash, nth_prefix, resume, start, table_of, text_of
from rig.waiting import wait_for

ROUTES = "/v1/routes"


class Writer:
    """Changes one part of the router, request after request, and knows what that part may hold."""

    def __init__(self, api, link, seed):
        self.api, self.link = api, link
        self.rng = random.Random(seed)
        self.source = type(self).__name__.lower()
        self.acknowledged = self.attempted = self.read()
        self.answers = 0

    def read(self):
        return self.api.table(self.source)

    def gateway(self):
        return self.link.address_of(self.rng.randrange(2, 200))

    def write_until_hopd_dies(self):
        while True:
            self.attempted, send = self.plan()
            try:
                send()
            except BROKEN:
                return
            self.acknowledged = self.attempted
            self.answers += 1

    def check(self):
        found = self.read()
        is_whole = found in (self.acknowledged, self.attempted)
        assert is_whole, f"{self.source}: neither its last acknowledged state nor the next"
        self.acknowledged = found

    def request(self, method, body=None):
        return partial(self.api.call, method, ROUTES, body, source=self.source)

    def adding(self, table):
        return self.acknowledged | table, self.request("POST", text_of(table))

    def deleting(self, prefixes):
        left = {key: self.acknowledged[key] for key in self.acknowledged.keys() - set(prefixes)}
        return left, self.request("DELETE", "\n".join(prefixes))


class Singles(Writer):
    def plan(self):
        prefix = nth_prefix(self.rng.randrange(200))
        if prefix in self.acknowledged and self.rng.random() < 0.5:
            return self.deleting([prefix])
        return self.adding({prefix: self.gateway()})


class Batches(Writer):
    def plan(self):
        size = self.rng.choice([5, 300, 5000])
        if len(self.acknowledged) > size and self.rng.random() < 0.4:
            return self.deleting(self.rng.sample(sorted(self.acknowledged), size))
        return self.adding(table_of(self.rng.sample(range(20_000), size), self.gateway()))


class Replacements(Writer):
    def plan(self):
        if self.acknowledged and self.rng.random() < 0.2:
            return {}, self.request("DELETE")
        first, size = self.rng.randrange(10_000), self.rng.choice([100, 30_000])
        table = table_of(range(first, first + size), self.gateway())
        return table, self.request("PUT", text_of(table))


class ConfigChanges(Writer):
    """Each change touches an interface, the neighbors and the config's routes."""

    def read(self):
        addresses = self.api.get(f"/v1/interfaces/{self.link.name}")["addresses"]
        neighbors = self.api.get("/v1/neighbors")["neighbors"]
        static = {entry["address"] for entry in neighbors if entry["state"] == "static"}
        return set(addresses), static, self.api.table("config")

    def plan(self):
        n = self.rng.randrange(3, 250)
        addresses = [*self.link.config["addresses"], f"192.0.{n}.1/24"]
        table = table_of(range(n, n + 20), self.gateway())
        patch = {
            "interfaces": [self.link.config | {"addresses": addresses}],
            "neighbors": [self.link.neighbor(n)],
            "routes": text_of(table).splitlines(),
        }
        state = set(addresses), {self.link.address_of(n)}, table
        return state, partial(self.api.patch, "/v1/config", patch)


@pytest.mark.parametrize("rounds", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_kill_during_writes(lab, rounds):
    (link,) = lab.peers(1)
    api = start(lab)
    kinds = Singles, Batches, Replacements, ConfigChanges
    writers = [kind(api, link, seed) for seed, kind in enumerate(kinds)]
    rng = random.Random(rounds)

    with ThreadPoolExecutor(len(writers)) as pool:
        for number in range(rounds):
            # Waiting for each writer in turn makes all get on, however slow the machine.
            leader = writers[number % len(writers)]
            has_got_on = partial(lambda w, answers: w.answers > answers, leader, leader.answers)
            running = [pool.submit(writer.write_until_hopd_dies) for writer in writers]
            try:
                wait_for(has_got_on, f"an answer to {leader.source}")
                time.sleep(rng.uniform(0, 0.3))  # the random moment
            finally:
                crash(lab.router)
                for writing in running:
                    writing.result()

            resume(lab)
            for writer in writers:
                writer.check()
    assert api.fib_is_right()
