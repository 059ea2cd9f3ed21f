"""What each part of the router's state has been, and when."""

import math
import time
from contextlib import contextmanager
from dataclasses import dataclass

MEMORY = 300  # seconds; longer than any packet is waited for


@dataclass
class Period:
    value: object
    start: float
    end: float = math.inf


class History:
    """Each key has one thread that changes it. Any may read."""

    def __init__(self, values):
        self.periods = {key: (Period(value, -math.inf),) for key, value in values.items()}

    def now(self, key):
        return self.periods[key][-1].value

    def between(self, key, start, end):
        values = []
        for period in reversed(self.periods[key]):
            if period.end < start:
                break
            if period.start <= end:
                values.append(period.value)
        return values

    @contextmanager
    def changing(self, values, meanwhile=()):
        """Old and new values both hold while the block runs, and so do those of `meanwhile`."""
        start, ending = time.monotonic(), []
        for key, value in values.items():
            periods = [period for period in self.periods[key] if period.end > start - MEMORY]
            passing = [Period(meanwhile[key], start)] if key in meanwhile else []
            ending += [periods[-1], *passing]
            self.periods[key] = (*periods, *passing, Period(value, start))
        yield
        end = time.monotonic()
        for period in ending:
            period.end = end
