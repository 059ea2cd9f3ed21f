"""What a scenario is, and what it is made from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import stream, table
from .cache import cached
from .check import Check
from .errors import WireError
from .frames import Rows
from .table import Table

Config = dict[str, Any]
Watch = Callable[[Path], AbstractContextManager[None]]  # is given the API's socket
GENERATED_ROUTES = {4: 1_000_000, 6: 250_000}


class Inputs:
    """What the command line chooses for all scenarios. A table is read when one asks for it."""

    def __init__(self, files: Sequence[Path], routes: int | None, frames: int, seed: int) -> None:
        self.files = {table.family_of(file): file for file in files}
        if len(self.files) < len(files):
            raise WireError("give at most one table of each family")
        self.routes, self.frames, self.seed = routes, frames, seed
        self.tables: dict[int, Table] = {}

    def table(self, family: int) -> Table:
        if family not in self.tables:
            routes = self.routes or GENERATED_ROUTES[family]
            self.tables[family] = Table(self.files.get(family) or table.generate(family, routes))
        return self.tables[family]


@dataclass(frozen=True)
class Scenario:
    # hopd's. Port N is the device net_nullN, and they are listed in that order.
    config: Config
    # For each port, groups of frames as stream.py takes them. It is told how many to make in all.
    frames: Callable[[int, np.random.Generator], Sequence[Sequence[Rows]]]
    check: Callable[[], Check]
    tables: Sequence[Table] = ()
    # The scenarios that it is compared with, and the share of each in its traffic.
    baseline: Mapping[str, float] = field(default_factory=dict)
    # The check for l3fwd, if that can do the job given the tables.
    l3fwd_check: Callable[[], Check] | None = None
    # Of the frames received, those that must come out.
    forwarded: float = 1.0
    # What an operator has running during each round.
    watch: Watch | None = None
    # It floods until it has heard its stations, so it is judged only from then on.
    learns: bool = False

    def ports(self) -> int:
        return sum("device" in interface for interface in self.config["interfaces"])

    def streams(self, name: str, inputs: Inputs) -> Path:
        """A folder with a file for each port that receives."""

        def write(folder: Path) -> None:
            folder.mkdir()
            rng = np.random.default_rng(inputs.seed)
            for port, groups in enumerate(self.frames(inputs.frames, rng)):
                if groups:
                    (folder / str(port)).write_bytes(stream.pack(groups, rng))

        return cached(name, ([t.version for t in self.tables], inputs.frames, inputs.seed), write)


Recipe = Callable[[Inputs], Scenario]
