"""Many clients at once, some of which stall or vanish."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig.api import (
    Answer,
    crash_and_resume,
    nth_prefix,
    resume,
    start,
    table_of,
    text_of,
    under_traffic,
)
from rig.waiting import wait_for

ROUTES = "/v1/routes"
LARGE = 150_000  # routes; enough that hopd takes many turns over them, and overfills a socket


def open_files(router):
    return len(list(Path(f"/proc/{router.process.pid}/fd").iterdir()))


def begin_upload(api, source):
    """Sends the first half of a body, which ends with a whole line."""
    half = text_of(table_of(range(20_000), "10.1.0.2")).encode()
    connection = api.begin("POST", ROUTES, {"Content-Length": 2 * len(half)}, source=source)
    connection.sendall(half)
    return connection, half


def begin_listing(api, **query):
    connection = api.begin("GET", ROUTES, limit=0, **query)
    assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
    return connection


def test_stalled_clients_hold_up_nobody_and_can_go_on(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    api.post(ROUTES, text_of(table_of(range(LARGE), a.address)), source="feed")
    kept = table_of(range(0, LARGE, 2), a.address)

    with ExitStack() as stalled:
        for _ in range(50):
            stalled.enter_context(api.connect()).sendall(b"GET /v1/sta")
        upload, half = begin_upload(api, "slow")
        stalled.enter_context(upload)
        listing = stalled.enter_context(begin_listing(api, source="feed", format="text"))

        api.post(ROUTES, "blackhole 198.51.100.0/24", source="slow")
        api.put(ROUTES, text_of(kept), source="feed")
        api.patch("/v1/interfaces/eth1", {"mtu": 1400})
        assert api.table("feed") == kept

        upload.sendall(half)
        assert Answer.read(upload).content()["routes"] == 20_001
        listed = [line.split()[0] for line in Answer.read(listing).content().splitlines()]
    # A route that is there throughout is listed, once and in order.
    assert [prefix for prefix in listed if prefix in kept] == list(kept)
    assert len(listed) < LARGE


def test_vanished_clients_leave_nothing_behind(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    body = text_of(table_of(range(LARGE), a.address)).encode()
    api.post(ROUTES, body, source="feed")
    files = open_files(lab.router)

    for _ in range(10):
        begin_upload(api, "half")[0].close()
        begin_listing(api).close()
        api.begin("GET", "/v1/fib/verify").close()
    with api.begin("POST", ROUTES, {"Content-Length": len(body)}, source="whole") as impatient:
        impatient.sendall(body)

    wait_for(lambda: open_files(lab.router) <= files, "hopd to close the connections")
    api.delete(ROUTES, source="feed")
    counts = api.count("half"), api.count("whole")
    assert counts in [(0, 0), (0, LARGE)]
    crash_and_resume(lab)
    assert (api.count("half"), api.count("whole")) == counts


def test_hopd_stops_cleanly_under_its_clients(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    body = text_of(table_of(range(LARGE), a.address)).encode()
    api.post(ROUTES, body, source="feed")

    with (
        begin_upload(api, "half")[0],
        begin_listing(api),
        api.begin("POST", ROUTES, {"Content-Length": len(body)}, source="late") as late,
    ):
        late.sendall(body)
        lab.router.stop()
    resume(lab)
    assert (api.count("feed"), api.count("half")) == (LARGE, 0)
    assert api.count("late") in (0, LARGE)


def test_transit_loses_nothing_during_a_load_a_listing_and_a_flush(lab, cores):
    a, b, c = lab.peers(3)
    api = start(lab, cores=cores, routes=[f"default via {b.address}"])
    table = table_of(range(LARGE), c.address)
    body = text_of(table)

    def work():
        api.post(ROUTES, body, source="feed")
        listed = api.table("feed")
        api.delete(ROUTES, source="feed")
        return listed

    addresses = [nth_prefix(n).replace("0/24", "1") for n in range(0, LARGE, 997)]
    listed, rounds = under_traffic(lab, a, addresses, work)
    assert listed == table
    assert set(rounds[0]) == set(rounds[-1]) == {b.mac}


def test_writers_of_one_source_and_of_many_match_a_model(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    writers = 8

    def write(writer):
        """Has its own prefixes in the shared source, and a source of its own."""
        rng, shared, own = random.Random(writer), {}, {}
        for _ in range(60):
            numbers = rng.sample(range(writer, 800, writers), rng.choice([1, 1, 1, 40]))
            table = table_of(numbers, a.address_of(rng.randrange(2, 6)))
            step = rng.choice(["add", "add", "delete", "replace"])
            if step == "add":
                outcome = api.post(ROUTES, text_of(table))
                assert outcome["added"] == len(table.keys() - shared.keys())
                shared |= table
            elif step == "replace":
                outcome = api.put(ROUTES, text_of(table), source=f"own{writer}")
                assert outcome["removed"] == len(own.keys() - table.keys())
                own = table
            elif table.keys() <= shared.keys():
                api.delete(ROUTES, list(table))
                shared = {prefix: shared[prefix] for prefix in shared.keys() - table.keys()}
            else:
                api.refused(404, "DELETE", ROUTES, list(table))
        api.post("/v1/neighbors", a.neighbor(100 + writer), status=201)
        return shared, own

    with ThreadPoolExecutor(writers) as pool:
        models = list(pool.map(write, range(writers)))
    for _ in "before", "after the restart":
        assert api.table("api") == {k: v for shared, _ in models for k, v in shared.items()}
        assert [api.table(f"own{n}") for n in range(writers)] == [own for _, own in models]
        assert len(api.get("/v1/config")["neighbors"]) == 1 + writers
        assert api.fib_is_right()
        crash_and_resume(lab)


def test_of_racing_exclusive_writers_one_wins(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    gateways = [a.address_of(station) for station in range(2, 10)]

    def claim(prefix, gateway):
        return api.request("POST", ROUTES, f"{prefix} via {gateway}", exclusive=True).status

    winners = {}
    with ThreadPoolExecutor(len(gateways)) as pool:
        for prefix in map(nth_prefix, range(20)):
            statuses = list(pool.map(claim, [prefix] * len(gateways), gateways))
            assert sorted(statuses) == [200] + [409] * 7
            winners[prefix] = gateways[statuses.index(200)]
    crash_and_resume(lab)
    assert api.table("api") == winners


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"], ids=["load", "replace", "flush"])
def test_single_writes_during_a_large_one_come_before_it_or_after_it(lab, method):
    (a,) = lab.peers(1)
    api = start(lab)
    old = table_of(range(LARGE), a.address_of(2))
    large = (
        {} if method == "DELETE" else table_of(range(LARGE // 2, LARGE * 3 // 2), a.address_of(3))
    )
    api.post(ROUTES, text_of(old), source="feed")
    body = text_of(large) or None

    # Each single write has a prefix of its own: old, new, both or neither.
    singles = []
    numbers = iter(random.Random(1).sample(range(2 * LARGE), 2 * LARGE))

    def write_one():
        prefix = nth_prefix(next(numbers))
        if prefix in old and prefix in large and len(singles) % 2:
            api.delete(ROUTES, source="feed", prefix=prefix)
            singles.append((prefix, None))
        else:
            api.post(ROUTES, f"{prefix} via {a.address_of(4)}", source="feed")
            singles.append((prefix, a.address_of(4)))

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(api.call, method, ROUTES, body, source="feed")
        while not outcome.done():
            write_one()
    outcome.result()
    latest_turn = len(singles)
    write_one()

    def model(turn):
        """The source's content if the large write comes after that many single ones."""
        table = old | dict(singles[:turn]) if method == "POST" else {}
        table |= large | dict(singles[turn:])
        return {prefix: gateway for prefix, gateway in table.items() if gateway}

    live = api.table("feed")
    overwritten = [
        n for n, (prefix, gateway) in enumerate(singles, 1) if live.get(prefix) != gateway
    ]
    turn = max(overwritten, default=0)
    assert turn <= latest_turn
    assert live == model(turn)
    assert api.count("feed") == len(live)
    assert api.fib_is_right()
    crash_and_resume(lab)
    assert api.table("feed") == live
