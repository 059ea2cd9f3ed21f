"""What filters, reverse-path checks, labels and bridges cost."""

from ...wire.scenarios import RECIPES
from ..bench import Bench, Part, Rows
from ..page import Page, figure
from ..rates import MPPS

LABELS = {
    "ipv4-filter": "IPv4, 1,000 rules on the way in",
    "ipv4-filter-out": "IPv4, 1,000 rules on the way out",
    "ipv4-urpf": "IPv4, strict reverse-path check",
    "mpls-swap": "label swap",
    "mpls-php": "penultimate-hop pop",
    "mpls-pop": "pop and look up",
    "mpls-push": "push",
    "bridge": "bridge, 10,000 stations",
    "ipv6-filter": "IPv6, 1,000 rules on the way in",
    "ipv6-urpf": "IPv6, strict reverse-path check",
}


def measure(bench: Bench) -> Rows:
    rows = bench.compare([bench.hopd()], list(LABELS))
    return [row | {"forwarded": RECIPES[row["scenario"]](bench.inputs).forwarded} for row in rows]


def draw(rows: Rows, page: Page) -> None:
    by_name = {row["scenario"]: row for row in rows}
    shown = {label: by_name[name] for name, label in LABELS.items()}
    rates = [row["mpps"] / row["forwarded"] for row in shown.values()]
    page.text(
        "With the full table, against plain forwarding in the same family. "
        "The filters drop one frame in 20, and these rates include those."
    )
    cells = [
        [label, figure(rate), figure(row["times_baseline"] / row["forwarded"], ".2f")]
        for (label, row), rate in zip(shown.items(), rates, strict=True)
    ]
    page.table(["case", "Mpps", "times plain forwarding"], cells)
    page.bars("stages", f"By stage, in {MPPS}", list(shown), {"hopd": rates})


PART = Part("Filters, reverse paths, labels and bridges", measure, draw)
