"""A client for hopd's REST API, and what the API's tests do to a hopd around their requests."""

import http.client
import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partialmethod
from itertools import chain
from urllib.parse import urlencode

from .hopd import SANITIZER_REPORT
from .link import Peer
from .packets import datagram, destination_mac, number, serial_of
from .paths import HOPD
from .waiting import PATIENCE, wait_for

# What a request raises when hopd dies under it.
BROKEN = (OSError, http.client.HTTPException)


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection, method="GET"):
        with closing(http.client.HTTPResponse(connection, method=method)) as response:
            response.begin()
            return cls(response.status, response.headers, response.read())

    def content(self):
        is_json = self.headers.get_content_type().endswith("json")
        return json.loads(self.body) if is_json else self.body.decode()

    def problem(self, status):
        """The detail of what must be an RFC 9457 document with that status."""
        assert self.status == status, self.body[:1000]
        assert self.headers.get_content_type() == "application/problem+json"
        problem = self.content()
        assert problem.keys() == {"type", "title", "status", "detail"}
        assert problem["status"] == status
        assert len(problem["detail"].splitlines()) == 1
        return problem["detail"]


class Api:
    """Each request has its own connection, so one Api serves many threads and outlives restarts.

    A body is text, bytes, or a value to send as JSON. Further keywords are query parameters.
    """

    def __init__(self, connect, headers=None):
        self.connect = connect
        self.headers = {"Host": "localhost"} | (headers or {})

    @classmethod
    def of(cls, router):
        def connect():
            connection = socket.socket(socket.AF_UNIX)
            try:
                # With a timeout, a full backlog would fail the call instead of delaying it.
                connection.connect(str(router.socket_path))
            except OSError:
                connection.close()
                raise
            connection.settimeout(3 * PATIENCE)
            return connection

        return cls(connect)

    def head_of(self, method, path, headers=None, **query):
        words = {
            key.removesuffix("_"): json.dumps(value) if isinstance(value, bool) else value
            for key, value in query.items()
        }
        target = f"{path}?{urlencode(words)}" if query else path
        fields = [f"{name}: {value}" for name, value in (self.headers | (headers or {})).items()]
        return "\r\n".join([f"{method} {target} HTTP/1.1", *fields, "", ""]).encode()

    def begin(self, method, path, headers=None, **query):
        """Sends a request's head, and leaves the rest to the caller."""
        connection = self.connect()
        try:
            connection.sendall(self.head_of(method, path, headers, **query))
        except OSError:
            connection.close()
            raise
        return connection

    def request(self, method, path, body=None, headers=None, **query):
        if body is not None:
            kind, body = encode(body)
            headers = {"Content-Type": kind, "Content-Length": len(body)} | (headers or {})
        with self.begin(method, path, headers, **query) as connection:
            # hopd may refuse a request, and hang up, before it has all of the body.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.sendall(body or b"")
            return Answer.read(connection, method)

    def call(self, method, path, body=None, status=200, **options):
        answer = self.request(method, path, body, **options)
        assert answer.status == status, answer.body[:1000]
        return answer.content()

    get = partialmethod(call, "GET")
    post = partialmethod(call, "POST")
    put = partialmethod(call, "PUT")
    patch = partialmethod(call, "PATCH")
    delete = partialmethod(call, "DELETE")

    def refused(self, status, *request, **options):
        return self.request(*request, **options).problem(status)

    def lines(self, **query):
        return self.get("/v1/routes", format="text", **query).splitlines()

    def table(self, source):
        """{prefix: gateway} for a source that has nothing but such routes."""
        return {words[0]: words[2] for words in map(str.split, self.lines(source=source))}

    def count(self, source):
        sources = self.get("/v1/status")["sources"]
        return sum(entry["routes"] for entry in sources if entry["name"] == source)

    def action(self, address):
        return self.get("/v1/lookup", address=address)["action"]

    def fib_is_right(self):
        verdict = self.get("/v1/fib/verify")
        return verdict["checked"] > 0 and (verdict["mismatches"], verdict["examples"]) == (0, [])


def encode(body):
    if isinstance(body, bytes):
        return "application/octet-stream", body
    if isinstance(body, str):
        return "text/plain", body.encode()
    return "application/json", json.dumps(body).encode()


def nth_prefix(n):
    """Consecutive /24s from 20.0.0.0, clear of the lab's own networks."""
    return f"{20 + (n >> 16)}.{n >> 8 & 255}.{n & 255}.0/24"


def table_of(numbers, gateway):
    return dict.fromkeys(map(nth_prefix, numbers), gateway)


def text_of(table):
    return "".join(f"{prefix} via {gateway}\n" for prefix, gateway in table.items())


def start(lab, **settings):
    lab.start(**settings)
    return Api.of(lab.router)


def wait_for_links(lab):
    """Until both Linux and hopd have seen the taps' carriers."""
    api, names = Api.of(lab.router), [link.name for link in lab.links]
    lab.switch.wait_until_up(*names)
    for name in names:
        path = f"/v1/interfaces/{name}"
        wait_for(lambda path=path: api.get(path)["state"]["link"] == "up", f"hopd to see {name} up")
    for peer in lab.all(Peer):
        # Closing a port takes its tap down, which leaves an error; reading it clears it.
        peer.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    for link in lab.links:
        if link.has_ipv6:
            link.wait_for_ipv6()


def launch(router):
    """Starts hopd on the config file as it is. False if it ends instead of forwarding."""
    with router.log_path.open("w") as log:
        process = router.namespace.spawn(HOPD, "--config", router.config_path, stderr=log)
    router.process = process

    def forwards():
        return any(line.startswith("hopd: forwarding") for line in router.log())

    wait_for(lambda: forwards() or process.poll() is not None, "hopd to forward or end")
    if not forwards():
        router.process = None
        assert process.returncode == 1, router.log()
    return router.process is not None


def crash(router):
    process, router.process = router.process, None
    assert process.poll() is None, router.log()
    process.kill()
    process.wait()
    assert not SANITIZER_REPORT.search("\n".join(router.log())), router.log()


def resume(lab):
    assert launch(lab.router), lab.router.log()
    wait_for_links(lab)


def crash_and_resume(lab):
    crash(lab.router)
    resume(lab)


def saved_format(lab):
    lab.router.stop()
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
    resume(lab)
    return version


def next_hop_of(lab, sender, address):
    """The MAC address to which a packet is forwarded, or None if it is not."""
    frames = lab.exchange(sender, datagram(0, number(sender.address), number(address)))
    forwarded = [f for f in chain(*frames.values()) if serial_of(f.original) is not None]
    assert len(forwarded) <= 1
    return forwarded[0].dst if forwarded else None


def under_traffic(lab, sender, addresses, action):
    """Runs action() while packets flow to the addresses, and fails if one of them is lost.

    Returns its result and, for each round of packets, the MAC addresses that they were sent to.
    The first round comes before the action, and the last after it.
    """
    source = number(sender.address)
    packets = [datagram(i, source, number(address)) for i, address in enumerate(addresses)]
    rounds = []

    def send_round():
        rounds.append([destination_mac(frame) for frame in lab.spray(sender, packets)])

    send_round()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(action)
        while not outcome.done():
            send_round()
    send_round()
    return outcome.result(), rounds
