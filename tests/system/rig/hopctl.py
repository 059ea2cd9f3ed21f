"""hopctl as a process: with pipes, on a terminal, and against a server that a test scripts."""

import json
import os
import select
import socket
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from .hopd import SANITIZER_REPORT
from .paths import BUILD
from .waiting import PATIENCE, wait_for

HOPCTL = BUILD / "app/hopctl"


class Hopctl:
    """Runs in a lab's folder and namespace. A command is a string, split at blanks, or a list."""

    def __init__(self, lab):
        self.lab = lab
        inherited = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        self.environment = inherited | {
            "PATH": f"{HOPCTL.parent}:{os.environ['PATH']}",
            "HOME": str(lab.folder),
            "HOPD_SOCKET": str(lab.router.socket_path),
            "TERM": "xterm",
        }

    def options(self, env=None, **options):
        return {"cwd": self.lab.folder, "env": self.environment | (env or {}), **options}

    def attempt(self, command, **options):
        words = command.split() if isinstance(command, str) else command
        result = self.lab.switch.attempt(HOPCTL, *words, **self.options(**options))
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def __call__(self, command, **options):
        """The output of a command that must succeed without a warning."""
        result = self.attempt(command, **options)
        assert (result.returncode, result.stderr) == (0, ""), command
        return result.stdout

    def lines(self, command, **options):
        return self(command, **options).splitlines()

    def rows(self, command):
        return [line.split() for line in self.lines(command)]

    def json(self, command, **options):
        return json.loads(self(f"--json {command}", **options))

    def error(self, status, command, **options):
        """The one line that a command prints as it fails."""
        result = self.attempt(command, **options)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        (line,) = result.stderr.splitlines()
        assert line.startswith("hopctl: ")
        return line.removeprefix("hopctl: ")

    def bash(self, script):
        result = self.lab.switch.attempt("bash", "-o", "pipefail", "-c", script, **self.options())
        assert not SANITIZER_REPORT.search(result.stdout + result.stderr), result
        return result

    @contextmanager
    def spawn(self, *command, **options):
        with self.lab.switch.spawn(*command, **self.options(**options)) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def on_terminal(self, *command):
        """Runs any program, as the session leader of a new terminal."""
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, (40, 160))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with (
            open(ours, "r+b", buffering=0) as master,
            self.spawn("setsid", "--ctty", *command, **streams) as process,
        ):
            os.close(theirs)
            yield Terminal(master, process)


class Terminal:
    def __init__(self, master, process):
        self.master = master
        self.process = process
        self.unread = b""

    def type(self, keys):
        """Waits until the program does, since a prompt shows just before keys are taken raw."""
        status = Path(f"/proc/{self.process.pid}/status")
        wait_for(lambda: "State:\tS" in status.read_text(), "the program to wait")
        self.master.write(keys.encode())

    def expect(self, text):
        """Waits for the text, and returns what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], (text, self.unread)
            try:
                self.unread += self.master.read(65536)
            except OSError:
                raise AssertionError(f"ended before {text!r}: {self.unread}") from None
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def exit_status(self):
        return self.process.wait(PATIENCE)


def http_answer(body, status="200 OK", *headers):
    body = json.dumps(body).encode()
    head = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(head).encode() + body


@contextmanager
def scripted_server(listener, *answers):
    """Stands in for a hopd that misbehaves. It serves one connection, and yields the requests."""
    requests = []

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            for answer in answers:
                requests.append(connection.recv(65536).decode())
                connection.sendall(answer)

    listener.listen()
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield requests
    finally:
        listener.shutdown(socket.SHUT_RDWR)
        thread.join()
        listener.close()


def scripted_hopd(lab, *answers):
    listener = socket.socket(socket.AF_UNIX)
    lab.router.socket_path.unlink(missing_ok=True)
    listener.bind(str(lab.router.socket_path))
    return scripted_server(listener, *answers)


def started(lab, **settings):
    """A running hopd with the peers eth1 and eth2, and a hopctl for it."""
    lab.peers(2)
    lab.start(**settings)
    return Hopctl(lab)
