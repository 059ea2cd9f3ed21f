"""The command behind scripts/soak."""

import argparse
import io
import shutil
import sys
import tempfile
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path

from rig.lab import Lab

from .run import Soak

parser = argparse.ArgumentParser(prog="scripts/soak", description=sys.modules["soak"].__doc__)
parser.add_argument("--seconds", type=float, default=1800, help="default: %(default)s")
parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
arguments = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="hopd-soak-"))
report = partial(print, file=sys.stdout, flush=True)
report(f"seed {arguments.seed}; after a failure, hopd's log and config stay in {folder}")
with redirect_stdout(io.StringIO()), closing(Lab(folder)) as lab:  # closing prints the log
    Soak(lab, arguments.seed, report=report).run(arguments.seconds)
shutil.rmtree(folder)
report("passed: no packet went astray, no buffer leaked, the FIB is right and the books balance")
