"""Runs programs on scenarios in turns, so that a slow spell of the machine hits all alike."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from .check import Check
from .errors import WireError, WrongOutput
from .process import PATIENCE, SATURATED, Conditions, Process
from .programs import Hopd, Program
from .scenario import Inputs, Scenario, Watch

IN_FLIGHT = 1024  # frames that a program may hold when a round ends
LOSS_TOLERANCE = 0.001


@contextmanager
def blaming(program: str, scenario: str) -> Iterator[None]:
    try:
        yield
    except WireError as error:
        raise WireError(f"{program} on {scenario}: {error}") from None


@dataclass
class Entry:
    """One process on one scenario."""

    program: str
    scenario: str
    process: Process
    streams: Path
    check: Check | None
    forwarded: float
    watch: Watch | None = None
    conditions: Conditions = SATURATED
    rates: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    received: int = 0
    lost: int = 0

    def run_round(self, windows: int) -> float:
        result = self.process.run_round(self.streams, windows, self.conditions, self.watch)
        due = self.forwarded * result.received
        if abs(result.sent - due) > IN_FLIGHT + LOSS_TOLERANCE * result.received:
            raise WrongOutput(f"it sent {result.sent} frames for {result.received} received")
        if self.check:
            self.check.inspect(result.samples)
        self.times += result.times
        self.received += result.received
        self.lost += max(0, result.received - result.sent)
        return result.rate

    def teach(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            result = self.process.run_round(self.streams, 1, self.conditions, None)
            if 0 < result.sent <= result.received:
                return
            if time.monotonic() > deadline:
                raise WrongOutput(f"it still sends {result.sent} frames for {result.received}")

    def prove_right(self) -> None:
        deadline = time.monotonic() + PATIENCE
        self.run_round(1)
        while self.check and (lack := self.check.lacks()):
            if time.monotonic() > deadline:
                raise WireError(f"too few {lack} were sampled")
            self.run_round(1)


def start_entries(
    program: Program, scenarios: Mapping[str, Scenario], inputs: Inputs, cleanup: ExitStack
) -> Iterator[Entry]:
    """Scenarios with equal configs share a process, so their ratio is free of its luck."""
    processes: dict[str, Process] = {}
    for name, scenario in scenarios.items():
        if not program.can_run(scenario):
            continue
        with blaming(program.name, name):
            streams, config = scenario.streams(name, inputs), json.dumps(scenario.config)
            if config not in processes:
                home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="wire-")))
                processes[config] = cleanup.enter_context(program.running(scenario, home))
            check = program.check(scenario)
            forwarded = scenario.forwarded if isinstance(program, Hopd) else 1
            watch = scenario.watch
            entry = Entry(program.name, name, processes[config], streams, check, forwarded, watch)
            if scenario.learns:
                entry.teach()
            entry.prove_right()
        yield entry


@contextmanager
def started(
    programs: Sequence[Program], scenarios: Mapping[str, Scenario], inputs: Inputs, copies: int
) -> Iterator[list[Entry]]:
    """Each has been seen to forward rightly."""
    with ExitStack() as cleanup:
        entries = [
            entry
            for _, program in product(range(copies), programs)
            for entry in start_entries(program, scenarios, inputs, cleanup)
        ]
        yield sorted(entries, key=lambda entry: list(scenarios).index(entry.scenario))


def take_turns(entries: Sequence[Entry], rounds: int, windows: int) -> None:
    for number in range(rounds):
        for entry in reversed(entries) if number % 2 else entries:
            with blaming(entry.program, entry.scenario):
                entry.rates.append(entry.run_round(windows))


def measure(
    programs: Sequence[Program],
    scenarios: Mapping[str, Scenario],
    inputs: Inputs,
    copies: int,
    rounds: int,
    windows: int,
) -> list[Entry]:
    with started(programs, scenarios, inputs, copies) as entries:
        take_turns(entries, rounds, windows)
    return entries
