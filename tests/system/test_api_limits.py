"""Requests over a limit are refused, without hopd holding what they claim or expand to."""

import bz2
import gzip
import lzma
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from rig.api import Answer, crash_and_resume, nth_prefix, start
from rig.waiting import wait_for

ROUTES = "/v1/routes"
MIB = 1 << 20
ROUTES_LIMIT, DOCUMENT_LIMIT, ALL_BODIES_LIMIT = 512 * MIB, 4 * MIB, 2048 * MIB
CHUNKED = {"Transfer-Encoding": "chunked"}
FILLER = b"#" * 1023 + b"\n"


def memory(router, field):
    lines = Path(f"/proc/{router.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


@contextmanager
def peak_memory_grows_less_than(limit, router):
    Path(f"/proc/{router.process.pid}/clear_refs").write_text("5")  # resets the peak
    before = memory(router, "VmRSS")
    yield
    assert memory(router, "VmHWM") - before < limit


def send_chunks(connection, size):
    for _ in range(size // MIB):
        connection.sendall(b"%x\r\n%s\r\n" % (MIB, FILLER * 1024))


def end_chunks(connection):
    connection.sendall(b"0\r\n\r\n")
    return Answer.read(connection)


def test_a_body_that_is_too_large(lab):
    lab.peers(1)
    api = start(lab)

    with peak_memory_grows_less_than(64 * MIB, lab.router):
        for path, limit in (ROUTES, ROUTES_LIMIT), ("/v1/interfaces", DOCUMENT_LIMIT):
            # The answer comes although the body never does.
            with api.begin("POST", path, {"Content-Length": limit + 1}) as connection:
                assert f"{limit // MIB} MiB" in Answer.read(connection).problem(413)
        with api.begin("PUT", "/v1/config", CHUNKED) as connection:
            send_chunks(connection, 128 * MIB)
            assert "4 MiB" in end_chunks(connection).problem(413)
    assert api.patch("/v1/interfaces/eth1", '{"mtu": 1400}'.ljust(DOCUMENT_LIMIT))["changes"]
    assert "no body" in api.refused(400, "GET", "/v1/status", "unwanted")


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_a_small_body_that_expands_to_gigabytes(lab, library):
    lab.peers(1)
    api = start(lab)
    body = library.compress(b"blackhole 20.0.0.0/8\n") + library.compress(FILLER * 4096) * 1000

    with peak_memory_grows_less_than(64 * MIB, lab.router):
        assert "expands" in api.refused(413, "POST", ROUTES, body)
    assert api.count("api") == 0


def test_nesting_endless_lines_and_aliases(lab):
    lab.peers(1)
    api = start(lab)
    before = api.get("/v1/config")
    as_json, as_yaml = ({"Content-Type": f"application/{kind}"} for kind in ("json", "yaml"))
    lists, objects = "[" * MIB, '{"routes":' * 100_000
    aliases = "eal: &a0 [x]\nroutes:\n"
    aliases += "".join(f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 50)}]\n" for n in range(10))

    # Aliases may expand to a million values before they are refused.
    with peak_memory_grows_less_than(192 * MIB, lab.router):
        for method, path, body, headers in [
            ("POST", ROUTES, lists, as_json),
            ("POST", ROUTES, "x" * 8 * MIB, None),
            ("POST", ROUTES, '["' + "x" * 8 * MIB, as_json),
            ("POST", "/v1/interfaces", objects, as_json),
            ("PATCH", "/v1/config", objects, as_json),
            ("PUT", "/v1/config", objects, as_json),
            ("PUT", "/v1/config", "routes: " + lists, as_yaml),
            ("PUT", "/v1/config", aliases, as_yaml),
        ]:
            api.refused(413, method, path, body, headers)
    assert api.get("/v1/config") == before


def test_too_many_metrics_next_hops_or_sources(lab):
    (a,) = lab.peers(1)
    api = start(lab)

    api.post(ROUTES, [f"blackhole default metric {n}" for n in range(64)])
    assert "64" in api.refused(413, "POST", ROUTES, "blackhole default metric 64")

    def spread(numbers):
        return "".join(
            f"{nth_prefix(n)} via 30.{n >> 16}.{n >> 8 & 255}.{n & 255}\n" for n in numbers
        )

    api.post(ROUTES, spread(range(40_000)))
    assert "65000" in api.refused(413, "POST", ROUTES, spread(range(40_000, 80_000)))
    assert api.count("api") == 64 + 40_000

    route = f"198.51.100.0/24 via {a.address}"
    for n in range(1020):
        api.post(ROUTES, route, source=f"feed{n}")
    assert "1024" in api.refused(413, "POST", ROUTES, route, source="another")
    crash_and_resume(lab)
    api.delete(ROUTES, source="feed0")
    assert api.post(ROUTES, route, source="another")["added"] == 1


@pytest.mark.slow
def test_bodies_of_routes_have_a_limit_each_and_one_together(lab):
    lab.peers(1)
    api = start(lab)

    with api.begin("POST", ROUTES, CHUNKED) as connection:
        send_chunks(connection, ROUTES_LIMIT + MIB)
        assert "512 MiB" in end_chunks(connection).problem(413)

    with ExitStack() as stalled:
        for _ in range(ALL_BODIES_LIMIT // ROUTES_LIMIT):
            send_chunks(stalled.enter_context(api.begin("POST", ROUTES, CHUNKED)), ROUTES_LIMIT)
        api.refused(503, "POST", ROUTES, FILLER * 8192)
        api.post(ROUTES, "blackhole 20.0.0.0/8")
    wait_for(lambda: api.request("POST", ROUTES, FILLER * 8192).status == 200, "room again")


@pytest.mark.slow
def test_a_silent_connection_is_closed(lab):
    lab.peers(1)
    with start(lab).connect() as connection:
        assert connection.recv(1) == b""
