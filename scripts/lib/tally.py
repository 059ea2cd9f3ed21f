"""Prints the closing line of scripts/test: tally.py RESULTS-FOLDER [FAILED-STEP...]."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def tap_outcomes(output: str) -> Iterator[str]:
    """The cases of one cmocka program. What a case prints comes before its result."""
    printed = ""
    for line in output.splitlines():
        if not re.match(r"(not )?ok \d+", line):
            printed += line
            continue
        if "# SKIP" not in line:
            yield "passed" if line.startswith("ok") else "failed"
        elif os.environ.get("CI") == "true" and "shared/" in printed:
            print(f"skipped for lack of data, which CI must have: {printed}")
            yield "failed"
        else:
            yield "skipped"
        printed = ""


def meson_outcomes(log: Path) -> Iterator[str]:
    for line in log.read_text().splitlines():
        program = json.loads(line)
        cases = list(tap_outcomes(program.get("stdout") or ""))
        yield from cases
        verdict = {"OK": "passed", "SKIP": "skipped"}.get(program["result"], "failed")
        # A crash, a leak or a timeout fails the program without failing a case.
        if not cases or (verdict == "failed" and "failed" not in cases):
            yield verdict


def pytest_outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in tags else "passed"


def main() -> int:
    results, failed_steps = Path(sys.argv[1]), sys.argv[2:]
    counts: Counter[str] = Counter()
    for log in results.glob("*.json"):
        counts.update(meson_outcomes(log))
    for report in results.glob("*.xml"):
        counts.update(pytest_outcomes(report))

    print()
    for step in failed_steps:
        print(f"FAILED: {step}")
    # A failed build or lint has no cases, and must not end on "0 failed".
    failed = max(counts["failed"], len(failed_steps))
    print(f"{counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
