"""A store that is damaged, newer, older, or in use."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from rig.api import (
    crash,
    crash_and_resume,
    launch,
    nth_prefix,
    resume,
    start,
    table_of,
    text_of,
    wait_for_links,
)

ROUTES = "/v1/routes"
FORMAT_1 = Path(__file__).with_name("state_format_1.sql")
FORMAT_1_EXPIRY = 2114259753  # of its one expiring route, in seconds since 1970


def fill(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    api.post(ROUTES, text_of(table_of(range(6000), a.address)), source="feed")
    api.patch(f"/v1/interfaces/{a.name}", {"mtu": 1400})
    for n in range(3):
        api.post(ROUTES, f"blackhole 198.51.100.{n}")
    return api


def content(api):
    return api.lines(), api.get("/v1/config")


def files_of(router):
    """The reserve holds nothing but space."""
    paths = (path for path in router.state_dir.iterdir() if path.name != "reserve")
    return {path.name: path.read_bytes() for path in paths}


def put_in_place(router, files):
    shutil.rmtree(router.state_dir)
    router.state_dir.mkdir()
    for name, data in files.items():
        (router.state_dir / name).write_bytes(data)


def refusal(router):
    """The one line with which hopd refuses its store, or None if it starts."""
    before = files_of(router)
    if launch(router):
        return None
    (line,) = router.log()
    assert str(router.state_dir) in line
    assert files_of(router) == before, line
    return line


def damaged_versions(data, flips):
    rng = random.Random(1)
    yield "empty", b""
    yield "garbage", rng.randbytes(len(data))
    for size in 50, 4096, len(data) // 2, len(data) - 1:
        yield f"cut to {size} bytes", data[:size]
    yield "a block of zeros", data[:-8192] + bytes(4096) + data[-4096:]
    # Zeros are mostly unused space, where a flip would show little.
    used = [offset for offset, byte in enumerate(data) if byte]
    for offset in rng.sample(range(100), flips // 5) + rng.sample(used, flips):
        flipped = bytearray(data)
        flipped[offset] ^= 1 << rng.randrange(8)
        yield f"a bit flipped in byte {offset}", bytes(flipped)


@pytest.mark.parametrize("flips", [15, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("ending", "name"),
    [("stopped", "state.db"), ("crashed", "state.db"), ("crashed", "state.db-wal")],
)
def test_damage_is_refused_untouched_or_does_no_harm(lab, ending, name, flips):
    api, router = fill(lab), lab.router
    router.stop()
    # Stopping has moved everything into the file. What follows is only in the log, unless hopd
    # finds time to move that too.
    while ending == "crashed" and not files_of(router).get("state.db-wal"):
        resume(lab)
        for _ in range(2):
            api.post(ROUTES, f"blackhole {nth_prefix(api.count('late'))}", source="late")
        crash(router)
    files = files_of(router)
    resume(lab)
    whole = content(api)
    router.stop()

    refused, wrong = 0, []
    for damage, data in damaged_versions(files[name], flips):
        put_in_place(router, files | {name: data})
        if line := refusal(router):
            assert "damaged" in line or "newer" in line, f"{damage}: {line}"
            refused += 1
        else:
            wait_for_links(lab)
            wrong += [damage] if content(api) != whole else []
            crash(router)
    assert wrong == []
    assert refused > 0


def test_a_newer_format_is_refused_untouched(lab):
    fill(lab)
    lab.router.stop()
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.executescript("PRAGMA user_version = 4; ALTER TABLE rows RENAME TO novel")

    line = refusal(lab.router)
    assert "newer" in line
    assert "format 4" in line


def test_another_programs_database_is_refused_untouched(lab):
    lab.peers(1)
    lab.router.write_config(lab.config())
    lab.router.state_dir.mkdir()
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        database.execute("CREATE TABLE recipes (name TEXT)")

    assert "not hopd's" in refusal(lab.router)


@pytest.mark.parametrize("shared", ["socket", "state"])
def test_a_second_hopd_is_refused_and_the_first_goes_on(lab, shared):
    api = fill(lab)
    whole = content(api)
    config = json.loads(lab.router.config_path.read_text())
    if shared == "socket":
        config["state_dir"], culprit = "other-state", lab.router.socket_path
    else:
        config["api"], culprit = {"socket": "other.sock"}, lab.router.state_dir
    (lab.folder / "other.yaml").write_text(json.dumps(config))

    result = lab.router.run("--config", lab.folder / "other.yaml")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "another hopd" in line
    assert str(culprit) in line

    assert content(api) == whole
    lab.settle()  # fails unless the first still answers on its link
    api.post(ROUTES, "blackhole 203.0.113.0/24", source="later")
    crash_and_resume(lab)
    assert (api.count("feed"), api.count("later")) == (6000, 1)


def test_a_store_of_format_1_opens_whole(lab):
    """The fixture is never made again: it stands for the stores that exist."""
    lab.router.state_dir.mkdir()
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        database.executescript(FORMAT_1.read_text())
    wan = {"name": "wan", "device": "net_tap0,iface=wan0", "addresses": ["192.0.2.1/24"]}
    api = start(lab, interfaces=[wan])

    running = api.get("/v1/config")
    addresses = ["192.0.2.1/24", "203.0.113.1/24"]
    assert running["interfaces"] == [wan | {"mtu": 1400, "addresses": addresses}]
    assert running["neighbors"] == [
        {"address": "192.0.2.7", "interface": "wan", "mac": "02:aa:00:00:00:07"}
    ]
    assert api.lines(source="api") == [
        "default nexthop via 192.0.2.7 weight 3 nexthop via 192.0.2.8 dev wan",
        "20.0.0.0/8 via 10.9.9.9 dev wan onlink metric 70000",
        "21.0.0.1/32 dev wan",
        "unreachable 22.0.0.0/9",
        "prohibit 22.0.0.0/9 metric 1",
    ]
    assert api.table("feed") == table_of(range(20), "192.0.2.7")
    expiring = [route["expires"] for route in api.get(ROUTES, source="expiring")["routes"]]
    left = FORMAT_1_EXPIRY - time.time()
    assert expiring == ([pytest.approx(left, abs=60)] if left > 0 else [])


def test_no_other_user_can_read_the_store(lab):
    def modes():
        return {file.stat().st_mode & 0o777 for file in lab.router.state_dir.glob("state.db*")}

    fill(lab)
    crash(lab.router)
    assert modes() == {0o600}
    for file in lab.router.state_dir.glob("state.db*"):
        file.chmod(0o644)
    resume(lab)
    assert modes() == {0o600}
