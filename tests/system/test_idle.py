"""What a worker does without traffic, as the kernel's scheduler sees it."""

from pathlib import Path

from rig.api import start
from rig.packets import datagram, number
from rig.ports import balanced_counters
from rig.waiting import wait_for


class Worker:
    def __init__(self, router):
        threads = Path(f"/proc/{router.process.pid}/task").iterdir()
        (self.thread,) = (each for each in threads if "worker" in (each / "comm").read_text())

    def naps(self):
        status = dict(line.split(":", 1) for line in self.read("status").splitlines())
        return int(status["voluntary_ctxt_switches"])

    def ticks(self):
        """Its processor time: fields 14 and 15 of proc(5)'s stat."""
        return sum(map(int, self.read("stat").rpartition(")")[2].split()[11:13]))

    def read(self, name):
        return (self.thread / name).read_text()

    def wait_until_asleep(self):
        before = self.naps()
        wait_for(lambda: self.naps() > before + 20, "the worker to sleep")


def burst(sender, receiver):
    return [datagram(i, number(sender.address), number(receiver.address), i) for i in range(256)]


def test_a_sleeping_worker_loses_none_of_a_first_burst(lab):
    a, b = lab.peers(2)
    api = start(lab)
    worker = Worker(lab.router)

    for sender, receiver in [(a, b), (b, a)] * 5:
        worker.wait_until_asleep()
        frames = lab.spray(sender, burst(sender, receiver))
        assert {frame[:6].hex(":") for frame in frames} == {receiver.mac}
    assert balanced_counters(api)["dropped"] == 0


def test_a_polling_worker_does_not_sleep(lab):
    a, b = lab.peers(2)
    start(lab, idle="poll")
    worker = Worker(lab.router)

    naps, ticks = worker.naps(), worker.ticks()
    wait_for(lambda: worker.ticks() > ticks + 30, "the worker to poll")
    assert worker.naps() - naps < 10  # a page fault may block it
    assert len(lab.spray(a, burst(a, b))) == 256
