"""One guest serves all tests. Each leaves the router forwarding, as the guide set it up."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("machine", "network", "router")

from machine import Machine  # noqa: E402
from network import Link  # noqa: E402
from router import DOCTOR, Router  # noqa: E402


def fill_shared_folder(folder):
    for pattern in "hopd_*.deb", "hopctl_*.deb":
        (package,) = Path(os.environ["HOPD_PACKAGES"]).glob(pattern)
        shutil.copy(package, folder)
    if build := os.environ.get("HOPD_BUILD"):
        (folder / "bin").mkdir()
        for program in "hopd", "hopctl":
            shutil.copy(Path(build, "app", program), folder / "bin")


def follow_the_guide(router):
    """Every step must succeed, but for the doctor's first visit, which finds a bare server."""
    install, *steps = router.steps_of_the_guide()
    router.run("mount -t 9p -o trans=virtio host /mnt; cp -r /mnt/* .; umount /mnt")
    print(install, router.run(install), sep="")
    router.run("[ ! -d bin ] || cp bin/* /usr/bin/")
    first_visit = steps.index(DOCTOR + "\n")
    for number, step in enumerate(steps):
        status, output = router.attempt(step)
        print(step, output, sep="")
        assert status == (1 if number == first_visit else 0)
    router.wait_until_forwarding()


@pytest.fixture(scope="session")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    fill_shared_folder(folder)
    with ExitStack() as stack:
        wan = stack.enter_context(closing(Link(1, "wan", "192.0.2")))
        lan = stack.enter_context(closing(Link(2, "lan", "198.51.100")))
        machine = Machine(Path(os.environ["HOPD_GUEST"]), folder, [wan, lan])
        stack.callback(machine.close)
        machine.start()
        router = Router(machine, wan, lan)
        try:
            follow_the_guide(router)
        finally:
            print_log(router)
        yield router


def print_log(router):
    """What is new in hopd's log, which pytest shows with a failure."""
    log = router.run("journalctl --quiet --unit hopd --output cat --cursor-file log-cursor")
    print(log)
    return log


@pytest.fixture
def router(deployed):
    yield deployed
    log = print_log(deployed)
    assert "code=killed" not in log
    assert "code=dumped" not in log
    deployed.wait_until_forwarding()
