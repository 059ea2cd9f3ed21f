"""A blocklist of millions: the rate beside l3fwd, which has none, and the time to load it."""

import os
import sys

from ...wire.cache import PROJECT
from ...wire.programs import CORES
from ...wire.scenarios.blocklists import RECIPES, Blocklist
from ..bench import Bench, Part, Rows
from ..builds import quietly
from ..figures import read_figures
from ..page import Page, figure
from ..rates import Rates


def measure_rates(bench: Bench) -> Rows:
    rows = []
    for family in "ipv4", "ipv6":
        names = [name for name in RECIPES if name.startswith(family)]
        programs = bench.pair(", one worker")
        if len(CORES) > 1:
            programs += bench.pair(", two workers", workers=2)
        rows += bench.compare(programs, names)
    return rows


def draw_rates(rows: Rows, page: Page) -> None:
    rates = Rates(rows)
    page.text(
        "Sources and destinations are random, and under attack every other source is listed. "
        "l3fwd only routes. Rates are of the frames that are sent on, in Mpps."
    )
    cells = [
        [scenario, *(figure(rates.mpps(scenario, program)) for program in rates.programs)]
        for scenario in rates.scenarios
    ]
    page.table(["scenario", *rates.programs], cells)


def measure_loading(bench: Bench) -> Rows:
    sudo = ["sudo"] if os.geteuid() else []
    command = [*sudo, "env", f"--chdir={PROJECT}", sys.executable, "-m", "bench.blocklist"]
    entries = Blocklist(4, bench.inputs).size
    return read_figures(4, quietly(*command, bench.build.resolve(), f"--entries={entries}"))


def draw_loading(rows: Rows, page: Page) -> None:
    page.table(["what", "result"], [[row["what"], row["result"]] for row in rows])


RATES = Part("Blocklists", measure_rates, draw_rates)
LOADING = Part("Loading a blocklist", measure_loading, draw_loading)
