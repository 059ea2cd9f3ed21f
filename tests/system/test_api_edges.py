"""Where saved state, merging and undoing meet a failure or a limit."""

import resource
import sqlite3
from contextlib import closing, contextmanager

from rig.api import crash_and_resume, resume, start, table_of, text_of
from rig.waiting import wait_for

CONFIG, RELOAD, ROUTES = "/v1/config", "/v1/config/reload", "/v1/routes"
ETH1, ETH2 = "/v1/interfaces/eth1", "/v1/interfaces/eth2"
CHOSEN_SOURCE_LIMIT = 1020


def awaits_confirmation(api):
    return api.get("/v1/status")["confirm_seconds_left"] is not None


@contextmanager
def failing_disk(router):
    """hopd's writes fail past a size that its messages stay under, and its database does not."""
    limits = resource.prlimit(router.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(router.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    yield
    resource.prlimit(router.process.pid, resource.RLIMIT_FSIZE, limits)


def saved_sources(router):
    with closing(sqlite3.connect(router.state_dir / "state.db")) as database:
        return {name for (name,) in database.execute("SELECT section FROM rows")} - {":config"}


def test_a_failing_disk_is_the_servers_error_and_stops_no_undoing(lab):
    lab.peers(1)
    api = start(lab)
    api.patch(ETH1, {"mtu": 1400}, confirm=3)
    with failing_disk(lab.router):
        wait_for(lambda: not awaits_confirmation(api), "the undoing")
        assert api.get(ETH1)["mtu"] == 1500
        assert "could not be saved" in api.refused(500, "POST", ROUTES, "blackhole 20.0.0.0/8")
        assert "could not be saved" in api.refused(500, "POST", RELOAD)
    crash_and_resume(lab)
    assert (api.get(ETH1)["mtu"], api.count("api")) == (1500, 0)


def test_a_missing_route_file_delays_the_undoing_of_routes_alone(lab):
    lab.peers(1)
    file, moved = lab.folder / "more.txt", lab.folder / "moved.txt"
    file.write_text("blackhole 20.0.0.0/8\n")
    api = start(lab, route_files=[file.name])
    file.rename(moved)
    api.patch(CONFIG, {"route_files": None, "routes": ["blackhole 21.0.0.0/8"]}, confirm=60)
    api.patch(ETH1, {"mtu": 1400}, confirm=1)

    wait_for(lambda: api.get(ETH1)["mtu"] == 1500, "the interface's undoing")
    assert awaits_confirmation(api)
    assert api.lines(source="config") == ["blackhole 21.0.0.0/8"]

    moved.rename(file)
    wait_for(lambda: not awaits_confirmation(api), "the routes' undoing")
    assert api.lines(source="config") == ["blackhole 20.0.0.0/8"]


def test_a_missing_route_file_keeps_no_unconfirmed_interface(lab):
    lab.peers(1)
    file = lab.folder / "more.txt"
    file.write_text("blackhole 20.0.0.0/8\n")
    api = start(lab, route_files=[file.name])
    file.unlink()
    spare = {"name": "spare", "device": "net_null0,no-rx=1"}
    api.post("/v1/interfaces", spare, status=201, confirm=1)

    wait_for(lambda: not awaits_confirmation(api), "the undoing")
    api.refused(404, "GET", "/v1/interfaces/spare")
    assert api.count("config") == 1


def test_a_new_neighbor_in_the_file_brings_back_its_deleted_interface(lab):
    _, b = lab.peers(2)
    api = start(lab)
    api.delete(ETH2)
    neighbor = b.neighbor(9)
    lab.router.write_config(lab.config(neighbors=[neighbor]))

    (overridden,) = api.post(RELOAD)["overridden"]
    assert overridden.startswith("interfaces/eth2, which the API had removed")
    assert api.get(f"/v1/neighbors/eth2/{neighbor['address']}")["mac"] == neighbor["mac"]


def test_expired_routes_leave_the_disk_at_the_next_start(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    brief = text_of(table_of(range(3000), f"{a.address} expires 1"))
    api.post(ROUTES, brief, source="brief")
    api.post(ROUTES, brief + "blackhole 30.0.0.0/8\n", source="mixed")
    wait_for(lambda: (api.count("brief"), api.count("mixed")) == (0, 1), "the expiry")

    for _ in range(2):
        crash_and_resume(lab)
        assert api.lines(source="mixed") == ["blackhole 30.0.0.0/8"]
    lab.router.stop()
    assert saved_sources(lab.router) == {"mixed"}


def test_an_expired_source_does_not_count_at_the_next_start(lab):
    lab.peers(1)
    api = start(lab)
    api.post(ROUTES, "blackhole 20.0.0.0/8 expires 1", source="zzz")
    wait_for(lambda: api.count("zzz") == 0, "the expiry")
    for n in range(CHOSEN_SOURCE_LIMIT):
        api.post(ROUTES, "blackhole 20.0.0.0/8", source=f"feed{n}")
    sources = api.get("/v1/status")["sources"]

    lab.router.stop()
    resume(lab)
    assert len(api.get("/v1/status")["sources"]) == len(sources)


def test_a_failed_withdrawal_points_to_the_sources_own_route_first(lab):
    lab.peers(1)
    api = start(lab, routes=["blackhole 20.0.0.0/8"])
    assert "source config has one" in api.refused(404, "DELETE", ROUTES, prefix="20.0.0.0/8")
    api.post(ROUTES, "blackhole 20.0.0.0/8 metric 5")
    detail = api.refused(404, "DELETE", ROUTES, prefix="20.0.0.0/8", metric=6)
    assert detail.endswith("its route has another next hop or metric")


def test_an_interface_that_a_route_of_the_config_names_says_why_it_stays(lab):
    lab.peers(2)
    api = start(lab, routes=["20.0.0.0/8 dev eth2"])
    detail = api.refused(400, "DELETE", ETH2)
    assert detail.startswith("without interface eth2, the config's routes do not load: route 1")
