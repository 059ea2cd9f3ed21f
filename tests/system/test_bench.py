"""The benchmark command: parts run on tiny tables and the report is drawn. Nothing is timed."""

import gzip
import json
import lzma
import os
import re
import subprocess
import sys
from ipaddress import ip_address, ip_network
from xml.etree import ElementTree

import pytest
from bench.suite import updates
from bench.suite.__main__ import HUGEPAGES
from bench.suite.feeder import DEFAULT_HOP, Batch, Feeder
from bench.suite.parts import PARTS
from bench.wire import cache
from bench.wire.errors import WireError
from bench.wire.programs import L3FWD_SOURCE, free_hugepages
from bench.wire.table import HOPS, Table

from rig.paths import BUILD, PROJECT

QUICK_PARTS = ["sizes", "churn", "latency", "lookups"]
TINY = ["--routes=500", "--sizes=1", "--lpm-routes=500", "--rounds=1", "--frames=8192"]


@pytest.fixture
def bench(tmp_path, tmp_path_factory):
    def run(*arguments):
        command = [sys.executable, "-m", "bench.suite", f"--build={BUILD}", f"--out={tmp_path}"]
        env = os.environ | {"HOPD_BUILD_ROOT": str(tmp_path_factory.getbasetemp())}
        command += [*TINY, *arguments]
        return subprocess.run(command, cwd=PROJECT, env=env, capture_output=True, text=True)

    return run


def results_of(folder, parts):
    """Also checks that the report has a table for each part, and the charts that it names."""
    sections = (folder / "report.md").read_text().split("\n## ")[1:]
    assert [section.partition("\n")[0] for section in sections] == [PARTS[p].title for p in parts]
    assert all("\n|---" in section for section in sections)
    charts = re.findall(r"!\[.*\]\((.*)\)", "".join(sections))
    assert sorted(charts) == sorted(path.name for path in folder.glob("*.svg"))
    assert all(ElementTree.parse(folder / chart).getroot().tag.endswith("svg") for chart in charts)
    saved = json.loads((folder / "results.json").read_text())
    return {part: document["results"] for part, document in saved.items()}


@pytest.mark.slow
def test_parts_run_and_their_report_can_be_redrawn(bench, tmp_path):
    result = bench("--no-hugepages", *QUICK_PARTS)

    assert result.returncode == 0, result.stderr
    results = results_of(tmp_path, QUICK_PARTS)
    assert [row["lost"] for row in results["churn"]] == [0, 0]
    assert all(row["most_updates_per_second"] > 0 for row in results["churn"])
    tables = {row["table"].partition(",")[0] for row in results["lookups"]}
    assert tables == {"hopd", "rte_fib", "rte_fib6", "rte_lpm"}

    report = (tmp_path / "report.md").read_text()
    (tmp_path / "report.md").unlink()
    assert bench("report").returncode == 0
    assert (tmp_path / "report.md").read_text() == report


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_each_part_runs_beside_l3fwd_if_that_can_run(bench, tmp_path, part):
    has_l3fwd = L3FWD_SOURCE.exists() and free_hugepages() >= 2 * HUGEPAGES
    result = bench(part, *([] if has_l3fwd else ["--no-hugepages"]))

    assert result.returncode == 0, result.stderr
    assert results_of(tmp_path, [part])[part]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["speed"], "there is no part speed"),
        (["report"], "has no results to draw"),
        (["sizes", "--processes=100000"], "sysctl vm.nr_hugepages="),
        (["churn", f"--updates={PROJECT / 'LICENSE'}"], "LICENSE:1: an update is"),
        (["lookups", "--lpm-routes=-1"], "--lpm-routes must be 0 or more"),
    ],
)
def test_what_cannot_be_done_is_explained(bench, arguments, complaint):
    result = bench(*arguments)

    assert result.returncode != 0
    assert complaint in result.stderr


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "BUILD_ROOT", tmp_path)
    (tmp_path / "table").write_text("32.0.0.0/8 a\n32.1.0.0/16 b\n")
    return Table(tmp_path / "table")


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("table.gz", gzip.compress(b"32.0.0.0/8 a\n"), "table.gz is neither text nor"),
        ("table.xz", b"32.0.0.0/8 a\n" * 9, "table.xz is neither text nor"),
        ("table.xz", lzma.compress(b"32.0.0.0/8 a\n")[:30], "table.xz is cut short"),
    ],
    ids=["gzip", "misnamed", "cut"],
)
def test_a_table_that_cannot_be_read_is_named(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(WireError, match=complaint):
        Table(tmp_path / name)


def prefix(text):
    network = ip_network(text)
    return network.network_address.packed.ljust(16, b"\0"), network.prefixlen


def test_churn_allows_the_routes_of_a_round_and_then_only_the_last(table):
    inner, outer = ip_address("32.1.2.3").packed, ip_address("32.2.0.1").packed
    feeder = Feeder(None, table, [], iter(()))
    feeder.sent = [
        Batch({prefix("32.1.0.0/16"): 101}),
        Batch({prefix("32.1.0.0/16"): None}),
        Batch({prefix("32.1.0.0/16"): 102}),
    ]
    feeder.note_round()

    assert feeder.possible_hops(inner) == {table.lookup(inner), 101, table.lookup(outer), 102}
    assert feeder.possible_hops(outer) == {table.lookup(outer)}
    feeder.settle()
    assert feeder.possible_hops(inner) == {102}
    assert feeder.possible_hops(ip_address("33.0.0.1").packed) == {DEFAULT_HOP}


def test_only_events_that_change_a_route_become_updates(table, tmp_path):
    (tmp_path / "updates").write_text("A 32.1.0.0/16\nW 40.0.0.0/8\nA 32.1.0.0/16\nW 32.0.0.0/8\n")
    events = updates.endless(tmp_path / "updates", 4)

    batch = Feeder(None, table, [f"via {hop}" for hop in range(HOPS)], events).make_batch()

    hop = batch.hops[prefix("32.1.0.0/16")]
    assert hop != table.lookup(ip_address("32.1.0.0").packed)
    assert batch.requests == [("POST", f"32.1.0.0/16 via {hop}"), ("DELETE", "32.0.0.0/8")]
