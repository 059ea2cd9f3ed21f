"""Listing routes, and asking what becomes of an address."""

import pytest

from rig.api import nth_prefix, start, table_of, text_of

ROUTES = "/v1/routes"


def pages(api, **query):
    page = api.get(ROUTES, **query)
    yield page["routes"]
    while page["next"]:
        page = api.get(ROUTES, from_=page["next"], **query)
        yield page["routes"]


def test_text_and_json_say_whose_route_it_is_and_whether_it_is_used(lab):
    (a,) = lab.peers(1)
    api = start(lab, routes=[f"default via {a.address}"])
    api.post(ROUTES, ["blackhole default metric 9", "198.51.100.0/24 via 192.0.2.7"])

    lines = [
        f"default via {a.address} # config",
        "blackhole default metric 9 # api, backup",
        "10.1.0.0/16 dev eth1 # connected",
        "198.51.100.0/24 via 192.0.2.7 # api, unresolved",
    ]
    assert api.lines() == lines
    assert api.get(ROUTES, headers={"Accept": "text/plain"}).splitlines() == lines
    page = api.get(ROUTES)
    assert page["next"] is None
    assert [(r["prefix"], r["source"], r["selected"], r["usable"]) for r in page["routes"]] == [
        ("0.0.0.0/0", "config", True, True),
        ("0.0.0.0/0", "api", False, True),
        ("10.1.0.0/16", "connected", True, True),
        ("198.51.100.0/24", "api", False, False),
    ]
    assert api.get("/v1/status")["routes"] == len(lines)


def test_filters(lab):
    lab.peers(1)
    api = start(lab)
    prefixes = ["20.0.0.0/7", "20.0.0.0/8", "20.0.0.0/16", "20.255.255.255/32", "21.0.0.0/8"]
    api.post(ROUTES, [f"blackhole {prefix}" for prefix in prefixes])
    api.post(ROUTES, "blackhole 20.1.0.0/16", source="other")

    def listed(**query):
        return [route["prefix"] for route in api.get(ROUTES, **query)["routes"]]

    assert listed(prefix="20.0.0.0/8", source="api") == prefixes[1:4]
    assert listed(prefix="20.0.0.0/8", source="other") == ["20.1.0.0/16"]
    assert listed(prefix="20.0.0.0/8", match="exact") == ["20.0.0.0/8"]
    assert listed(prefix="20.0.0.0/9", match="exact") == []
    assert listed(prefix="20.0.0.0/8", from_="20.0.0.1") == ["20.1.0.0/16", prefixes[3]]
    assert listed(prefix="21.0.0.0/8", from_="default") == ["21.0.0.0/8"]
    assert listed(prefix="20.0.0.0/8", from_="21.0.0.0/8") == []
    assert listed(source="nonesuch") == []
    for query in {"limit": -1}, {"match": "near"}, {"format": "xml"}, {"prefix": "20.0.0.1/8"}:
        api.refused(400, "GET", ROUTES, **query)


def test_pages_add_up_to_the_whole_and_split_no_prefix(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    api.post(ROUTES, text_of(table_of(range(2500), a.address)))
    api.post(ROUTES, [f"blackhole {nth_prefix(n)} metric 1" for n in range(0, 2500, 7)])
    whole = api.get(ROUTES, source="api", limit=0)["routes"]
    assert len(whole) == api.count("api") == 2858

    assert len(api.get(ROUTES, source="api")["routes"]) in (1000, 1001)
    for limit in 9, 1000, len(whole):
        parts = list(pages(api, source="api", limit=limit))
        assert [route for part in parts for route in part] == whole
        assert all(limit <= len(part) <= limit + 1 for part in parts[:-1])
        assert all("metric" not in part[0] for part in parts)


def test_paging_goes_on_when_the_next_prefix_is_gone(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    api.post(ROUTES, text_of(table_of(range(4), a.address)))

    following = api.get(ROUTES, source="api", limit=2)["next"]
    api.delete(ROUTES, prefix=following)
    assert api.lines(source="api", from_=following) == [f"{nth_prefix(3)} via {a.address}"]


def test_a_listing_loads_back_unchanged(lab):
    a, b = lab.peers(2)
    api = start(lab)
    lines = [
        f"default nexthop via {a.address} weight 3 nexthop via {b.address} dev {b.name}",
        f"20.0.0.0/8 via 192.0.2.7 dev {a.name} onlink metric 4294967295",
        f"21.0.0.1 dev {b.name}",
        "22.0.0.0/8 via 192.0.2.9",
        "unreachable 23.0.0.0/8",
        "prohibit 23.0.0.0/8 metric 1",
    ]
    api.post(ROUTES, lines, source="feed")

    for form in "text", "json":
        listing = api.get(ROUTES, source="feed", format=form)
        outcome = api.put(ROUTES, listing, source="feed")
        assert outcome["unchanged"] == outcome["routes"] == len(lines)
        assert (outcome["added"], outcome["changed"], outcome["removed"]) == (0, 0, 0)


def test_a_lookup_explains_its_choice(lab):
    a, b = lab.peers(2)
    api = start(lab, routes=[f"default via {a.address}"])
    multipath = f"198.51.100.0/24 nexthop via {a.address} weight 3 nexthop via {b.address}"
    multipath += " nexthop via 192.0.2.7"
    api.post(ROUTES, [multipath, "blackhole 198.51.100.0/24 metric 5"])
    api.post(ROUTES, "198.51.0.0/16 via 192.0.2.7", source="feed")

    found = api.get("/v1/lookup", address="198.51.100.1")
    assert (found["address"], found["action"]) == ("198.51.100.1", "forward")
    assert (found["route"]["prefix"], found["route"]["source"]) == ("198.51.100.0/24", "api")
    assert [(route["prefix"], route["source"], route["usable"]) for route in found["beat"]] == [
        ("198.51.100.0/24", "api", True),
        ("198.51.0.0/16", "feed", False),
        ("0.0.0.0/0", "config", True),
    ]
    heavy, light, idle = found["paths"]
    assert heavy == {
        "via": a.address,
        "dev": a.name,
        "weight": 3,
        "share": pytest.approx(0.75, abs=0.01),
        "state": "static",
        "mac": a.mac,
        "mtu": 1500,
    }
    assert (light["via"], light["dev"], light["mac"]) == (b.address, b.name, b.mac)
    assert (idle["state"], idle["share"], idle["dev"], idle["mac"]) == ("unusable", 0, None, None)


def test_a_lookup_names_every_action(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    api.post(ROUTES, ["blackhole 20.0.0.0/8", "unreachable 21.0.0.0/8", "prohibit 22.0.0.0/8"])
    actions = {
        a.address: "forward",
        a.router_address: "local",
        "10.1.255.255": "broadcast",
        "20.0.0.1": "blackhole",
        "21.0.0.1": "unreachable",
        "22.0.0.1": "prohibit",
        "23.0.0.1": "no_route",
        "127.0.0.1": "martian",
    }

    assert {address: api.action(address) for address in actions} == actions
    assert api.get("/v1/lookup", address="23.0.0.1")["route"] is None
    assert "address" in api.refused(400, "GET", "/v1/lookup")
    assert "20.0.0" in api.refused(400, "GET", "/v1/lookup", address="20.0.0")
