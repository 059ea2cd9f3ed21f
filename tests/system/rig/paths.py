"""Where the programs and the real data are."""

import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[3]
SCRIPTS = PROJECT / "scripts"
BUILD = Path(os.environ.get("HOPD_BUILD", PROJECT / "build/check")).resolve()
HOPD = BUILD / "app/hopd"


def shared_data(name):
    """A file of real data. Without it the test skips, except in CI, which must have it."""
    path = PROJECT.parent / "shared/data" / name
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs ../shared/data/{name}")
    return path
