"""A worker that is offered more than it can carry: its rate, and how the API answers meanwhile."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...wire.measure import started, take_turns
from ...wire.network import PORTS
from ...wire.process import Conditions, Process
from ...wire.scenarios import choose_scenarios
from .. import api
from ..bench import Bench, Part, Rows
from ..page import Page, figure

LOADS = 0.5, 1, 2, 4  # times the rate on a saturated wire
WINDOWS = 6
PAUSE = 0.02  # seconds between requests
ROUTE = "blackhole 10.255.0.0/24"
REQUESTS = ("GET", "/v1/status", ""), ("POST", "/v1/routes", ROUTE), ("DELETE", "/v1/routes", ROUTE)


def keep_asking(process: Process, times: list[float], is_over: Callable[[float], bool]) -> None:
    with api.connect(process) as client:
        while not is_over(PAUSE):
            for request in REQUESTS:
                start = time.perf_counter()
                client.call(*request)
                times.append(time.perf_counter() - start)


def measure(bench: Bench) -> Rows:
    scenarios = choose_scenarios(["ipv4"], bench.inputs)
    with started([bench.hopd()], scenarios, bench.inputs, 1) as [saturated]:
        capacity = saturated.run_round(WINDOWS)
        times: dict[float, list[float]] = {load: [] for load in LOADS}
        entries = {
            load: replace(
                saturated,
                rates=[],
                conditions=Conditions(
                    pace=int(load * capacity / PORTS),
                    meanwhile=partial(keep_asking, saturated.process, times[load]),
                ),
            )
            for load in LOADS
        }
        take_turns([saturated, *entries.values()], bench.rounds, WINDOWS)
    return [
        {
            "load": load,
            "mpps": statistics.median(entry.rates) / 1e6,
            "of_capacity": statistics.median(entry.rates) / statistics.median(saturated.rates),
            "requests": len(times[load]),
            "median_ms": statistics.median(times[load]) * 1e3,
            "longest_ms": max(times[load]) * 1e3,
        }
        for load, entry in entries.items()
    ]


def draw(rows: Rows, page: Page) -> None:
    page.text(
        "IPv4 arrives at a multiple of the full rate, and what the receive rings cannot hold is "
        "lost. Meanwhile a client reads the status, and adds and deletes a route."
    )
    heads = ["offered", "Mpps", "of the full rate", "requests", "median, ms", "longest, ms"]
    cells = [
        [
            f"{row['load']:g} times",
            figure(row["mpps"]),
            figure(row["of_capacity"], ".2f"),
            f"{row['requests']:,}",
            figure(row["median_ms"]),
            figure(row["longest_ms"]),
        ]
        for row in rows
    ]
    page.table(heads, cells)


PART = Part("Overload", measure, draw)
