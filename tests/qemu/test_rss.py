"""The NIC spreads flows as hopctl says it will."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from network import carry

PORTS = range(20000, 20016)


@pytest.fixture(autouse=True)
def default_buckets(router):
    yield
    router.run("hopctl rss reset wan")


def test_flows_land_where_predicted(router):
    predicted = {port: router.predict(port)["core"] for port in PORTS}

    assert {port: router.core_that_receives(port) for port in PORTS} == predicted
    assert len(set(predicted.values())) == 2


def test_a_moved_bucket_takes_its_flow_along(router):
    before = router.predict(PORTS[0])
    other = next(port for port in PORTS if router.predict(port)["bucket"] != before["bucket"])
    stays = router.predict(other)["core"]
    router.run(f"hopctl rss move wan {before['bucket']} queue {1 - before['queue']}")

    after = router.predict(PORTS[0])
    assert after["core"] != before["core"]
    assert router.core_that_receives(PORTS[0]) == after["core"]
    assert router.core_that_receives(other) == stays


def test_rebalancing_spreads_a_lopsided_load(router):
    ports, done = PORTS[:6], threading.Event()

    def load():
        while not done.wait(0.01):
            for port in ports:
                carry(router.wan, router.lan, port, count=5)

    router.run("hopctl rss move wan 0-127 queue 0")
    assert len({router.core_that_receives(port) for port in ports}) == 1
    with ThreadPoolExecutor() as pool:
        traffic = pool.submit(load)
        try:
            router.run("hopctl rss rebalance wan seconds 2")
        finally:
            done.set()
        traffic.result()

    cores = [router.core_that_receives(port) for port in ports]
    assert cores == [router.predict(port)["core"] for port in ports]
    assert 2 <= cores.count(cores[0]) <= 4


def test_the_key_and_the_buckets_survive_a_restart(router):
    flow = router.predict(PORTS[0])
    router.run(f"hopctl rss move wan {flow['bucket']} queue {1 - flow['queue']}")
    table, pid = router.ask("rss show wan"), router.pid()
    cores = [router.core_that_receives(port) for port in PORTS[:6]]

    router.restart()
    assert router.pid() != pid
    assert router.ask("rss show wan") == table
    assert [router.core_that_receives(port) for port in PORTS[:6]] == cores
