"""hopctl's shell, completion and progress bar, where people meet them: on a terminal."""

import json
import os
import signal

import pytest

from rig.hopctl import HOPCTL, Hopctl, started
from rig.paths import PROJECT

PROMPT = "hopctl> "
UP, CTRL_C, CTRL_D, CTRL_U = "\x1b[A", "\x03", "\x04", "\x15"


@pytest.fixture
def hopctl(lab):
    return started(lab)


def enter(terminal, keys, prompt=PROMPT):
    """Types a line, and returns what it printed."""
    terminal.type(keys + "\r")
    terminal.expect("\n")
    return terminal.expect(prompt).replace("\r", "")


def test_the_shell_completes_and_remembers(hopctl, lab):
    (lab.folder / "table.txt").write_text("20.0.0.0/8 via 10.1.0.2\n")
    with hopctl.on_terminal(HOPCTL) as shell:
        shell.expect(PROMPT)
        assert "1 added" in enter(shell, "ro\tlo\ttab\t so\tupstream")
        assert "did you mean" in enter(shell, "rotue")
        shell.type("link set e\t\t")
        shell.expect("eth2")
        shell.expect(PROMPT)
        assert enter(shell, CTRL_U + "route count source u\t") == "1\n"
        shell.type("route flush source upstream")
        shell.expect("upstream")
        shell.type(CTRL_C)
        shell.expect(PROMPT)
        assert enter(shell, UP) == "1\n"
        shell.type("exit\r")
        assert shell.exit_status() == 0

    with hopctl.on_terminal(HOPCTL) as shell:
        shell.expect(PROMPT)
        assert enter(shell, UP + UP) == "1\n"
        shell.type(CTRL_D)
        assert shell.exit_status() == 0


def test_a_script(hopctl):
    script = (
        "\ufeff# Windows saved this; it's fine\r\n\r\n"
        "route add '20.0.0.0/8 via 10.1.0.2' # the feed's\r\n"
        "route count --json\r\n"
        "route count"
    )
    assert hopctl.lines("", input=script) == ['{"routes": 3}', "3"]
    assert hopctl("", input="") == hopctl("", input="quit\nstatus\n") == ""
    for line in "rotue", "route add 'x", "route load -", "--socket x status":
        assert hopctl.error(2, "", input=f"\n{line}\n").startswith("line 2: ")

    result = hopctl.attempt("--json", input="route del 21.0.0.0/8\nrotue\nroute count\n")
    assert (result.returncode, result.stdout) == (2, '{"routes": 3}\n')
    assert [json.loads(line).get("status") for line in result.stderr.splitlines()] == [404, None]


def test_completion_in_bash(hopctl, lab):
    hopctl("route add 20.0.0.0/8 via 10.1.0.2 source upstream")
    (lab.folder / "the table").write_text("21.0.0.0/8 via 10.1.0.2\n")
    (lab.folder / "rc").write_text(
        f"PS1='bash> '; source {PROJECT}/app/ctl/completion.sh; unset HISTFILE\n"
        "bind 'set enable-bracketed-paste off'\n"
    )
    with hopctl.on_terminal("bash", "--rcfile", "rc", "-i") as bash:
        bash.expect("bash> ")
        assert enter(bash, "hopctl rou\tco\tso\tu\t", "bash> ") == "1\n"
        assert "1 added" in enter(bash, "hopctl route load th\tre\t", "bash> ")
        elsewhere = "HOPD_SOCKET=absent hopctl --so\tapi.s\t route count source u\t"
        assert enter(bash, elsewhere, "bash> ") == "1\n"


def test_what_is_offered(hopctl):
    for line, offered in {
        "co": "config counters",
        "li": "link",
        "fib ": "show verify help",
        "help ro g": "get",
        "route add b": "blackhole",
        "route add default via ": "",
        "route add default via 10.1.0.2 dev ": "eth1 eth2",
        "route show source ": "connected",
        "route show 10.0.0.0/8 ": "ipv4 ipv6 mpls source vrf",
        "route show vrf ": "main",
        "link set ": "eth1 eth2",
        "link set eth1 up mtu 1400 ": "mac speed pause distribute ipv6 mpls ra vrf description "
        "host host_allow filter_in filter_out blocklist urpf urpf_allow_default lacp lacp_rate "
        "min_links vlan vlan_protocol ageing max_stations device members parent bridge confirm "
        "dry-run",
        "link set eth1 pause ": "off rx tx both",
        "link set eth1 speed ": "auto",
        "rss move ": "eth1 eth2",
        "rss move eth1 ": "",
        "rss move eth1 3 ": "queue confirm dry-run",
        "rss flow eth1 proto ": "tcp udp sctp icmp",
        "config apply ": "<path>",
        "--cacert ": "<path>",
        "--socket absent link set ": "",
        "status --j": "--json",
        "rotue ": "",
    }.items():
        assert hopctl(["--complete", f"hopctl {line}"]).split() == offered.split(), line


def test_a_slow_load_shows_progress_and_can_be_interrupted(hopctl, lab):
    os.mkfifo(lab.folder / "fifo")
    with hopctl.on_terminal(HOPCTL) as shell:
        shell.expect(PROMPT)
        shell.type("route load fifo\r")
        with open(lab.folder / "fifo", "wb", buffering=0) as fifo:
            fifo.write(b"20.0.0.0/8 via 10.1.0.2\n")
            shell.expect("sending")
            shell.type(CTRL_C)
            shell.expect("\r\x1b[Khopctl: interrupted; nothing was changed")
        shell.expect(PROMPT)
        assert enter(shell, "route count source api") == "0\n"


def test_the_bar_is_only_for_a_terminal(hopctl, lab):
    (lab.folder / "table").write_text("20.0.0.0/8 via 10.1.0.2\n")
    piped = "hopctl route load table 2> errors"
    lab.router.process.send_signal(signal.SIGSTOP)  # makes both loads long
    try:
        with (
            hopctl.on_terminal("sh", "-c", piped) as quiet,
            hopctl.on_terminal(HOPCTL, "route", "load", "table") as load,
        ):
            load.expect(f"[{'#' * 24}] 100%")
            load.expect("applying")
            lab.router.process.send_signal(signal.SIGCONT)
            load.expect("\r\x1b[K")
            assert "\x1b" not in load.expect("has 1 route") + quiet.expect("has 1 route")
            assert load.exit_status() == quiet.exit_status() == 0
    finally:
        lab.router.process.send_signal(signal.SIGCONT)
    assert (lab.folder / "errors").read_text() == ""


def test_the_shell_outlives_a_missing_hopd(lab):
    with Hopctl(lab).on_terminal(HOPCTL) as shell:
        shell.expect(PROMPT)
        assert "is hopd running?" in enter(shell, "route count")
        started(lab)
        assert enter(shell, "route count") == "2\n"
