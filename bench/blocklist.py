"""Measures how long a large blocklist takes to load, change, list and restore. It needs root.

Run it as `python -m bench.blocklist BUILD`.
"""

import argparse
import json
import sys
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from .control import Client, Router, isolated, memory_of, report, timed
from .wire.scenarios.blocklists import ENTRIES, random_ipv4, write_list

PATH = "/v1/blocklists/bad"
SINGLE_CHANGES = 2000


class BlockingRouter(Router):
    file: Path | None = None

    def config(self, route_files: list[Path]) -> dict[str, Any]:
        config = super().config(route_files)
        config["interfaces"][0]["blocklist"] = "bad"
        settings = {"name": "bad"} | ({"file": str(self.file)} if self.file else {})
        return config | {"blocklists": [settings]}

    def expect_entries(self, expected: int) -> None:
        with Client(self.socket) as client:
            found = json.loads(client.call("GET", PATH))["state"]["entries"]
        if found != expected:
            sys.exit(f"the list has {found} entries instead of {expected}")


def measure_file(router: BlockingRouter, file: Path, entries: int) -> None:
    with router.running() as seconds:
        report("start, without a list", f"{seconds:.2f} s")
        idle = memory_of(router.pid, "VmRSS")
    router.file = file
    with router.running() as seconds:
        router.expect_entries(entries)
        report("start, with the list's file", f"{seconds:.2f} s")
        report("memory for the list", f"{memory_of(router.pid, 'VmRSS') - idle:.0f} MiB")
        report("reload", f"{timed(lambda: router.hopctl('config reload')):.2f} s")
        with Client(router.socket) as client:
            lines = (f"10.9.{n >> 8}.{n & 255}" for n in count())
            times = [
                timed(lambda: client.call("POST", f"{PATH}/entries", next(lines)))
                for _ in range(SINGLE_CHANGES)
            ]
        router.expect_entries(entries + SINGLE_CHANGES)
        report("single entries, one client", f"{len(times) / sum(times):,.0f} a second")
    router.file = None


def measure_api(router: BlockingRouter, file: Path, entries: int) -> None:
    with router.running(), Client(router.socket) as client:
        body = file.read_text()
        seconds = timed(lambda: client.call("PUT", f"{PATH}/entries", body))
        router.expect_entries(entries)
        report("load through REST", f"{seconds:.2f} s")
    with router.running():
        for what, words in (
            ("hopctl blocklist load", f"load bad {file}"),
            ("the same again, with replace", f"load bad {file} replace"),
            ("hopctl blocklist entries", "entries bad"),
        ):
            seconds = timed(partial(router.hopctl, f"blocklist {words}"))
            router.expect_entries(entries)
            report(what, f"{seconds:.2f} s")
    with router.running(keep_state=True) as seconds:
        router.expect_entries(entries)
        report("start, with the list saved", f"{seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--entries", type=int, default=ENTRIES[4], help="random IPv4 addresses")
    parser.add_argument("--folder", type=Path, help="for the saved state, whose disk counts")
    arguments = parser.parse_args()
    with isolated(arguments) as (folder, cores):
        addresses = random_ipv4(arguments.entries, np.random.default_rng(1))
        entries = len(np.unique(np.ascontiguousarray(addresses).view(np.uint32)))
        write_list(folder / "list.txt", addresses)
        report("list", f"{arguments.entries:,} lines in no order, {entries:,} addresses")
        router = BlockingRouter(arguments.build.resolve(), folder, cores)
        measure_file(router, folder / "list.txt", entries)
        measure_api(router, folder / "list.txt", entries)


if __name__ == "__main__":
    main()
