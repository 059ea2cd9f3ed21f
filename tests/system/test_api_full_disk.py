"""State on a disk that runs full."""

import errno
import subprocess

import pytest

from rig.api import crash_and_resume, next_hop_of, nth_prefix, resume, start, table_of, text_of
from rig.namespace import check, libc
from rig.waiting import wait_for

ROUTES = "/v1/routes"
CLONE_NEWNS = 0x20000
TOO_MANY = 200_000  # routes, for the megabyte that the reserve leaves of the disk


@pytest.fixture
def disk(lab):
    """A small tmpfs for the state, in a mount namespace that ends with the tests."""
    check(libc.unshare(CLONE_NEWNS))
    folder = lab.router.state_dir
    folder.mkdir()
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=5m", "state", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill_up(disk):
    with (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            try:
                filler.write(bytes(65536))
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    return
                raise


def test_a_request_that_does_not_fit_changes_nothing(lab, disk):
    a, b = lab.peers(2)
    api = start(lab)
    table = table_of(range(1000), b.address)
    api.post(ROUTES, text_of(table), source="feed")
    body = text_of(table_of(range(TOO_MANY), a.address))

    for method in "POST", "PUT":
        assert "disk is full" in api.refused(507, method, ROUTES, body, source="feed")
        assert api.table("feed") == table
    assert next_hop_of(lab, a, "20.0.0.1") == b.mac
    assert api.fib_is_right()

    # The attempts have given their space back.
    api.post(ROUTES, text_of(table), source="other")
    crash_and_resume(lab)
    assert api.table("feed") == api.table("other") == table


def test_a_full_disk_refuses_a_large_blocklist_and_takes_a_single_entry(lab, disk):
    lab.peers(1)
    api, entries = start(lab, blocklists=[{"name": "bad"}]), "/v1/blocklists/bad/entries"
    fill_up(disk)
    many = "\n".join(map(nth_prefix, range(20_000)))
    assert "disk is full" in api.refused(507, "POST", entries, many)
    assert api.post(entries, ["192.0.2.1"])["entries"] == 1
    crash_and_resume(lab)
    assert api.get(entries, format="text") == "192.0.2.1/32\n"


def test_emergencies_get_through_when_something_else_fills_the_disk(lab, disk):
    a, b = lab.peers(2)
    api = start(lab)
    table = table_of(range(20_000), b.address)
    api.post(ROUTES, text_of(table), source="feed")
    large = text_of(table_of(range(100_000, 150_000), b.address))

    for n in range(1, 4):
        fill_up(disk)
        api.refused(507, "POST", ROUTES, large, source="large")
        api.post(ROUTES, f"blackhole 20.0.0.{n}")
        assert next_hop_of(lab, a, f"20.0.0.{n}") is None
        fill_up(disk)
        crash_and_resume(lab)
        assert (api.count("api"), api.count("large"), api.table("feed")) == (n, 0, table)

    api.patch(f"/v1/interfaces/{b.name}", {"mtu": 1400})
    api.delete(ROUTES, source="feed")
    fill_up(disk)
    lab.router.stop()
    resume(lab)
    assert (api.count("api"), api.count("feed")) == (3, 0)

    (disk / "filler").unlink()
    api.post(ROUTES, large, source="large")
    assert (disk / "reserve").stat().st_size == 4 << 20
    crash_and_resume(lab)
    assert (api.count("api"), api.count("large")) == (3, 50_000)


def test_with_the_reserve_spent_changes_fail_cleanly_and_are_still_undone(lab, disk):
    lab.peers(1)
    api = start(lab)
    api.patch("/v1/interfaces/eth1", {"mtu": 1400}, confirm=3)

    for accepted in range(5000):
        fill_up(disk)
        answer = api.request("POST", ROUTES, f"blackhole {nth_prefix(accepted)}")
        if answer.status != 200:
            break
    assert "disk is full" in answer.problem(507)
    assert api.count("api") == accepted > 10

    wait_for(lambda: api.get("/v1/interfaces/eth1")["mtu"] == 1500, "the undoing")
    crash_and_resume(lab)
    assert (api.count("api"), api.get("/v1/interfaces/eth1")["mtu"]) == (accepted, 1500)
