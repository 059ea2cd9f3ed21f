"""The log: levels, the journal's prefixes, the rate limit, and the record of changes."""

import fcntl
import http.client
import os
import re
import signal
from contextlib import closing

import pytest

from rig.api import Api, nth_prefix, resume, start
from rig.events import AWKWARD_TEXT
from rig.packets import only, udp
from rig.paths import HOPD
from rig.waiting import wait_for

TOKEN = "0123456789abcdef0123456789abcdef"
LINES_PER_PERIOD = 50
ME = f"uid {os.getuid()} pid {os.getpid()}"


def start_with_tcp(lab):
    """Returns a function that makes a client for TCP, with any token."""
    lab.switch.ip("link set lo up")
    (lab.folder / "token").write_text(TOKEN)
    listener = {"listen": "127.0.0.1:8080", "token_file": "token"}
    start(lab, api={"socket": str(lab.router.socket_path), **listener})

    def connect():
        connection = lab.switch.socket()
        connection.connect(("127.0.0.1", 8080))
        return connection

    return lambda token: Api(connect, {"Authorization": f"Bearer {token}"})


def test_changes_are_recorded_with_who_what_and_outcome(lab):
    lab.peers(1)
    tcp, api = start_with_tcp(lab)(TOKEN), Api.of(lab.router)
    api.post("/v1/routes", "blackhole 20.0.0.0/8", source="feed")
    api.get("/v1/status")
    api.patch("/v1/interfaces/eth1", {"mtu": 1300}, dry_run=True)
    api.patch("/v1/interfaces/eth1", {"mtu": 1400})
    api.refused(404, "DELETE", "/v1/vrfs/red")
    tcp.post("/v1/routes", "".join(f"blackhole {nth_prefix(n)}\n" for n in range(10)))

    lab.router.logged("127.0.0.1")
    route, mtu, refusal, remote = lab.router.logged("change by")
    assert route == (
        f'hopd: change by {ME}: POST /v1/routes?source=feed "blackhole 20.0.0.0/8": '
        "done, added 1, routes 1"
    )
    assert mtu.endswith(f"{ME}: PATCH /v1/interfaces/eth1: done, interfaces/eth1/mtu = 1400")
    assert re.search(f"{ME}: DELETE /v1/vrfs/red: refused with 404, .*red", refusal)
    assert re.search(r"127.0.0.1 port \d+: POST /v1/routes \(220 bytes\): done, added 10,", remote)


def test_the_level_changes_at_run_time_and_lasts(lab):
    lab.peers(1)
    api = start(lab)
    api.patch("/v1/config", {"log_level": "warning"})
    api.post("/v1/routes", "blackhole 20.0.0.0/8")
    api.patch("/v1/config", {"log_level": "debug"})
    api.get("/v1/fib")

    assert lab.router.logged("/v1/fib") == [f"hopd: debug: request by {ME}: GET /v1/fib: 200"]
    settings = [line.rpartition(", ")[2] for line in lab.router.logged("change by")]
    assert settings == ['log_level = "warning"', 'log_level = "debug"']
    assert "debug" in api.refused(400, "PATCH", "/v1/config", {"log_level": "loud"})
    lab.router.stop()
    resume(lab)
    lab.router.logged("debug: request by")


@pytest.mark.parametrize("ending", ["exit", pytest.param("period", marks=pytest.mark.slow)])
def test_a_flood_is_counted_and_hides_neither_other_messages_nor_changes(lab, ending):
    lab.peers(1)
    stranger, api = start_with_tcp(lab)("wrong"), Api.of(lab.router)
    count = 3 * LINES_PER_PERIOD
    for n in range(count):
        stranger.refused(401, "GET", "/v1/status")
        api.post("/v1/routes", f"blackhole {nth_prefix(n)}")
    lab.router.process.send_signal(signal.SIGHUP)
    lab.router.logged("reloaded")
    if ending == "exit":
        lab.router.stop()

    def accounted_for():
        lines = lab.router.logged("without the token")
        counts = [re.match(r"hopd: warning: suppressed (\d+) more", line) for line in lines]
        return len(lines) < count and sum(int(c[1]) if c else 1 for c in counts) == count

    wait_for(accounted_for, "the count of what was suppressed")
    assert len(lab.router.logged("change by")) == count


def launch_logging_to(lab, stream, is_journal):
    lab.router.write_config(lab.config())
    lab.router.log_path.touch()
    file = os.fstat(stream.fileno())
    named = {"JOURNAL_STREAM": f"{file.st_dev}:{file.st_ino + (not is_journal)}"}
    lab.router.process = lab.switch.spawn(
        HOPD, "--config", lab.router.config_path, stderr=stream, env=os.environ | named
    )
    return Api.of(lab.router)


@pytest.mark.parametrize("is_journal", [True, False], ids=["journal", "inherited variable"])
def test_priorities_for_the_journal_and_text_that_stays_text(lab, is_journal):
    lab.peers(1)
    with lab.router.log_path.open("w") as log:
        api = launch_logging_to(lab, log, is_journal)
    lab.router.logged("forwarding")
    api.patch("/v1/interfaces/eth1", {"description": AWKWARD_TEXT})
    api.refused(400, "POST", "/v1/routes", AWKWARD_TEXT, source=AWKWARD_TEXT)
    api.refused(404, "DELETE", "/v1/vrfs/%0A%3C0%3Eforged%1B%5B2J%E2%80%A8%FF")
    lab.router.config_path.write_text('"\\n<0>forged\\e[2J": 1')
    lab.router.process.send_signal(signal.SIGHUP)
    lab.router.logged("not reloaded")

    forged = lab.router.logged("forged")
    starts = ["<5>change"] * 3 + ["<3>not"] if is_journal else ["hopd:"] * 4
    assert [line.split()[0] for line in forged] == starts
    assert lab.router.logged("forwarding")[0].startswith("<6>forw" if is_journal else "hopd: forw")
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lab.router.log_path.read_text())


def test_a_stalled_reader_holds_up_nothing_and_learns_what_it_lost(lab):
    a, b = lab.peers(2)
    ours, theirs = os.pipe()
    fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, 4096)
    with open(ours, errors="replace") as log:
        with open(theirs, "w") as stream:
            api = launch_logging_to(lab, stream, False)
        while not log.readline().startswith("hopd: forwarding"):
            pass
        count = 2500  # of nearly 2 KB each
        with closing(http.client.HTTPConnection("localhost")) as client:
            client.sock = api.connect()
            for _ in range(count):
                client.request("POST", f"/v1/routes?source={'%01' * 200}", b"\x01" * 200)
                assert client.getresponse().read()
        lab.switch.wait_until_up(a.name, b.name)
        api.patch("/v1/interfaces/eth1", {"mtu": 1400})
        lab.settle()
        assert only(lab.exchange(a, udp(a.address, b.address)), b).dst == b.mac

        n_read = 0
        while not (lost := re.search(r"error: lost (\d+) lines", line := log.readline())):
            assert line
            n_read += "change by" in line
        assert count < n_read + int(lost[1]) <= count + 10  # the links have their say too


@pytest.mark.parametrize("resource", ["capture", "trace"])
def test_a_look_at_packets_is_recorded(lab, resource):
    lab.peers(1)
    start(lab).refused(400, "GET", f"/v1/{resource}", filter="nonsense")
    (line,) = lab.router.logged("request by")
    assert f"{ME}: GET /v1/{resource}?filter=nonsense: 400" in line
