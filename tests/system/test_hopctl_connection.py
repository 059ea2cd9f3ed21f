"""How hopctl reaches hopd, and what it does with a server that fails or misbehaves."""

import json
import socket

import pytest

from rig.hopctl import Hopctl, http_answer, scripted_hopd, scripted_server, started

TOKEN = "0123456789abcdef0123456789abcdef"
STATUS = http_answer({"routes": 7})


@pytest.fixture
def hopctl(lab):
    lab.switch.ip("link set lo up")
    return Hopctl(lab)


def tcp_server(lab, address, port, *answers):
    listener = lab.switch.socket()
    listener.bind((address, port))
    return scripted_server(listener, *answers)


def test_says_why_the_socket_does_not_work(hopctl, lab):
    assert "no socket at other; is hopd running?" in hopctl.error(1, "--socket other status")
    assert "status" not in json.loads(hopctl.attempt("--json status").stderr)
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(lab.router.socket_path))
    assert hopctl.error(1, "status").startswith(f"nothing listens at {lab.router.socket_path}")

    lab.router.socket_path.chmod(0)
    denied = hopctl.bash("setpriv --bounding-set -dac_override --inh-caps -all hopctl status")
    assert denied.returncode == 1
    assert "no permission" in denied.stderr
    assert "api.listen" in hopctl.error(1, "--url http://127.0.0.1:8080 status")


def test_a_token_over_tcp(hopctl, lab):
    (lab.folder / "token").write_text(TOKEN)
    (lab.folder / "notepad").write_text(f"\ufeff{TOKEN}\r\n")
    api = {"socket": str(lab.router.socket_path), "listen": "127.0.0.1:8080", "token_file": "token"}
    started(lab, api=api)
    count = "--url http://localhost:8080/ route count"
    assert hopctl(count, env={"HOPD_TOKEN": TOKEN}) == "2\n"
    assert hopctl(f"{count} --token-file notepad", env={"HOPD_TOKEN": "wrong"}) == "2\n"
    assert "HOPD_TOKEN" in hopctl.error(1, count)
    assert "No such file" in hopctl.error(1, f"{count} --token-file absent")
    assert "one word" in hopctl.error(1, count, env={"HOPD_TOKEN": "two\nlines"})

    (lab.folder / "big").write_text("# nothing\n" * 1_000_000)
    load = "--url http://127.0.0.1:8080 route load big"
    assert "token" in hopctl.error(1, load, env={"HOPD_TOKEN": "wrong"})


def test_tls(hopctl, lab):
    (lab.folder / "token").write_text(TOKEN)
    lab.switch.ip("address add 192.0.2.1/32 dev lo")
    made = hopctl.bash(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        " -subj /CN=hopd -addext subjectAltName=IP:192.0.2.1 -out own.pem -keyout own.key"
    )
    assert made.returncode == 0, made.stderr
    api = {"socket": str(lab.router.socket_path), "listen": "192.0.2.1:8443", "token_file": "token"}
    started(lab, api=api | {"certificate": "own.pem", "key": "own.key"})
    count = "--url https://192.0.2.1:8443 --token-file token route count"
    assert hopctl(f"{count} --cacert own.pem") == "2\n"
    assert "--cacert" in hopctl.error(1, count)


def test_sends_no_token_in_clear_off_loopback(hopctl, lab):
    lab.switch.ip("address add 192.0.2.1/32 dev lo")
    with tcp_server(lab, "192.0.2.1", 8080, STATUS) as requests:
        said = hopctl.error(2, "--url http://192.0.2.1:8080 status", env={"HOPD_TOKEN": TOKEN})
    assert "https://" in said
    assert requests == []


def test_uses_no_proxy_for_the_socket_or_loopback(hopctl, lab):
    env = dict.fromkeys(["http_proxy", "all_proxy"], "http://127.0.0.1:3128")
    with (
        tcp_server(lab, "127.0.0.1", 3128, STATUS) as proxied,
        tcp_server(lab, "127.0.0.1", 8080, STATUS),
        scripted_hopd(lab, STATUS) as on_socket,
    ):
        assert hopctl("route count", env=env | {"HOPD_TOKEN": TOKEN}) == "7\n"
        assert hopctl("--url http://127.0.0.1:8080 route count", env=env) == "7\n"
    assert proxied == []
    assert TOKEN not in on_socket[0]


def test_follows_no_redirect(hopctl, lab):
    with scripted_hopd(lab, http_answer({}, "307 Moved", "Location: /v1/status"), STATUS):
        assert "redirect" in hopctl.error(1, "route count")


def test_a_script_uses_one_connection(hopctl, lab):
    refusal = http_answer({"detail": "no"}, "409 Conflict")
    with scripted_hopd(lab, STATUS, refusal, STATUS):
        result = hopctl.attempt("", input="route count\nroute del default\nroute count\n")
    assert (result.returncode, result.stdout) == (1, "7\n7\n")
    assert result.stderr == "hopctl: line 2: no\n"


def test_a_listing_that_breaks_off_fails_and_does_not_load(hopctl, lab):
    part = b"20.0.0.0/8 via 10.1.0.2\n21.0.0.0/8 via 10.1.0.2"
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    with scripted_hopd(lab, head + b"%x\r\n%s\r\n" % (len(part), part)):
        result = hopctl.attempt("route show")
    assert result.returncode == 1
    assert "broke off" in result.stderr

    lab.router.socket_path.unlink()
    started(lab)
    assert hopctl.error(1, "route load - replace", input=result.stdout).startswith("stdin:3: ")


def test_a_lost_answer_leaves_a_change_in_doubt(hopctl, lab):
    with scripted_hopd(lab, b""):
        assert "whole or not at all" in hopctl.error(1, "route del default")


def test_a_fib_that_differs_is_a_failure(hopctl, lab):
    example = {"address": "20.0.0.1", "expected": "blackhole", "found": "none"}
    verdict = http_answer({"checked": 9, "mismatches": 1, "examples": [example]})
    for option in "", "--json":
        with scripted_hopd(lab, verdict):
            result = hopctl.attempt(f"fib verify {option}")
        assert result.returncode == 1
        assert "20.0.0.1" in result.stdout
        assert "1 of 9" in result.stderr


def test_a_servers_text_stays_text(hopctl, lab):
    text = "a\x1b[2J\x9b\rb"
    listing = b"HTTP/1.1 200 OK\r\n\r\n" + text.encode() + b"\0\n"
    for command, answer in [
        ("status", http_answer({"version": text})),
        ("status --json", http_answer({"version": text})),
        ("status", http_answer({"detail": text}, "400 Bad Request")),
        ("route get 20.0.0.1", http_answer({"action": text})),
        ("config reload", http_answer({"overridden": [text], "changes": [{"path": text}]})),
        ("route show", listing),
    ]:
        with scripted_hopd(lab, answer):
            result = hopctl.attempt(command)
        printed = result.stdout + result.stderr
        assert "[2J" in printed
        assert printed.replace("\n", "").isprintable()

    sources = [{"name": "plain"}, {"name": "two words"}]
    with scripted_hopd(lab, http_answer({"sources": sources})):
        assert hopctl(["--complete", "hopctl route show source "]) == "plain\n"


def test_another_kind_of_server(hopctl, lab):
    for status in b"200 OK", b"404 Not Found":
        with scripted_hopd(lab, b"HTTP/1.1 %s\r\n\r\n<html>" % status):
            assert "is this hopd?" in hopctl.error(1, "status")
