"""Blocklists: their files, the API and hopctl, expiry and what lasts, with real packets."""

import gzip
import lzma
import random
import sqlite3
from contextlib import closing
from ipaddress import IPv4Address

import jsonschema_rs
import pytest
from scapy.layers.inet import UDP

from rig.api import crash, crash_and_resume, launch, resume, start, under_traffic
from rig.hopctl import Hopctl
from rig.packets import echo_request, udp
from rig.waiting import wait_for

LISTS, BAD, ENTRIES = "/v1/blocklists", "/v1/blocklists/bad", "/v1/blocklists/bad/entries"
RELOAD = "/v1/config/reload"


def start_with_list(lab, text, *links, **settings):
    (lab.folder / "bad.txt").write_text(text)
    for link in links:
        link.config["blocklist"] = "bad"
    return start(lab, blocklists=[{"name": "bad", "file": "bad.txt"}], **settings)


def listed(api, **query):
    return api.get(ENTRIES, format="text", **query).splitlines()


def passing(lab, sender, receiver, *sources):
    """Those of the sources whose packet gets through."""
    frames = lab.exchange(sender, *(udp(source, receiver.address) for source in sources))
    return [frame.payload.src for frame in frames[receiver] if UDP in frame]


def saved_format(lab):
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_packets_from_and_for_listed_addresses_are_dropped_and_counted(lab, family):
    a, b = lab.peers(2, family)
    text = f"{family.far}\n{a.address_of(7)}\n"
    api = start_with_list(lab, text, a, routes=[f"{family.far} via {b.address}"])
    sources = family.far_address, a.address_of(7), a.address_of(8)
    assert passing(lab, a, b, *sources) == [a.address_of(8)]
    assert not lab.exchange(a, udp(a.address, family.far_address))[b]
    assert passing(lab, b, a, family.far_address) == [family.far_address]

    state = api.get(BAD)["state"]
    assert (state["dropped_by_source"], state["dropped_by_destination"]) == (2, 1)
    assert (state["entries"], state["interfaces"]) == (2, [a.name])
    assert 'hopd_blocklist_source_dropped_frames_total{blocklist="bad"} 2' in api.get("/metrics")

    # Published lists have private and multicast space, and the link must go on working.
    api.post(ENTRIES, ["0.0.0.0/0", "::/0"])
    assert not passing(lab, a, b, a.address)
    assert lab.exchange(a, echo_request(a.address, a.router_address))[a]


PUBLISHED = {
    "; Spamhaus DROP List 2026/01/04\n; Expires: Tue\n1.10.16.0/20 ; SBL256894\n": ["1.10.16.0/20"],
    '{"cidr":"1.10.16.0/20","sblid":"SBL256894","rir":"apnic"}\n'
    '{"type":"metadata","timestamp":1,"size":2,"records":1}\n': ["1.10.16.0/20"],
    "#\n# netset\n#\n0.0.0.0/8\n224.0.0.0/3\n5.6.7.8": ["0.0.0.0/8", "5.6.7.8/32", "224.0.0.0/3"],
    "# IP\tnumber of (black)lists\n9.9.9.9\t10\n8.8.8.8\t9\n": ["8.8.8.8/32", "9.9.9.9/32"],
    "#\nStart\tEnd\tNetblock\n45.1.2.0\t45.1.2.255\t24\t338\tA-NET\tUS\t-\n": ["45.1.2.0/24"],
    "1.0.0.0 -1.0.0.3\n2.0.0.0 \u2013 2.0.0.1\n": ["1.0.0.0/30", "2.0.0.0/31"],
    ";1.1.1.1\n1.2.3.4 ; 5.6.7.8 too\n1.2.3.5;7;5.6.7.8\n": ["1.2.3.4/32", "1.2.3.5/32"],
    "1.0.0.255-1.0.2.1\n": ["1.0.0.255/32", "1.0.1.0/24", "1.0.2.0/31"],
    "0.0.0.0 - 255.255.255.255\n": ["0.0.0.0/0"],
    "2001:DB8::-2001:db8::2\n": ["2001:db8::/127", "2001:db8::2/128"],
    "::ffff:1.2.3.4\n::ffff:5.6.7.0/120\n": ["1.2.3.4/32", "5.6.7.0/24"],
    "::ffff:0:0/96\n": ["::ffff:0.0.0.0/96"],
    "1.2.3.4 - seen on Monday\n": ["1.2.3.4/32"],
    "1.2.3.4/16\n1.2.0.0/255.255.0.0\n1.2.3.4\n1.2.3.4/32\n": ["1.2.0.0/16", "1.2.3.4/32"],
    'ip,reports\n"1.2.3.4",7\n': ["1.2.3.4/32"],
}
SAVED_AS = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode("utf-16"),
    lambda text: gzip.compress(text.encode()),
    lambda text: lzma.compress(text.encode()),
]
REFUSED = {
    b"": "failed download",
    b" \r\n": "failed download",
    b"\n<!DOCTYPE html>\n<html>1.2.3.4</html>": "web page",
    b"404: Not Found": ':1: "404:" is not an IP address',
    b"1.2.3.4\n1.2.3\n": ':2: "1.2.3" is not an IP address',
    b"1.2.3.0/24\n5.6.7.0/2": ":2: the last line has host bits",
    b"1.2.3.4, 5.6.7.8\n": "give each entry a line",
    b'"1.2.3.4";"5.6.7.8"\n': "give each entry a line",
    b"Network error\n": "only a heading",
    b"1.2.3.4\nIPv4,5.6.7.8\n": ":2: 5.6.7.8 must begin its line",
    b"0.0.0.0 ads.example.com\n": "hosts file",
    b"1.2.3.0 /24\n": "1.2.3.0/24 as one word",
    b"1.2.3.0 255.255.255.0\n": "a mask after a slash",
    b"1.2.3.4-1.2.3.3\n": "no range",
    b"1.2.3.4-::1\n": "no range",
    b"1.2.3.4 expires 60\n": "cannot expire",
    b"1.2.3.4\n\0": "NUL",
    b'["1.2.3.4/8"]': "host bits",
    gzip.compress(b"1.2.3.4\n" * 99)[:-9]: "cut off",
}


def test_lists_load_as_they_are_published_and_a_bad_one_changes_nothing(lab):
    lab.peers(1)
    api, file = start_with_list(lab, "# none yet\n"), lab.folder / "bad.txt"
    lab.router.logged("has no entries")
    for text, expected in PUBLISHED.items():
        for encode in SAVED_AS:
            api.put(ENTRIES, encode(text))
            assert listed(api) == expected, encode(text)
    api.delete(ENTRIES, all=True)

    file.write_bytes(gzip.compress(b"7.7.7.7/24\n"))
    api.post(RELOAD, dry_run=True)
    assert listed(api) == []
    api.post(RELOAD)
    lab.router.logged("cleared the host bits of 1 prefixes")
    for content, complaint in REFUSED.items():
        file.write_bytes(content)
        detail = api.refused(400, "POST", RELOAD)
        assert complaint in detail
        assert str(file) in detail
    assert "no entries" in api.refused(400, "PUT", ENTRIES, "# nothing\n")
    api.patch("/v1/interfaces/eth1", {"mtu": 1400})  # which does not read the file
    assert listed(api) == ["7.7.7.0/24"]

    file.unlink()
    check = lab.router.run("--check", "--config", lab.router.config_path)
    assert (check.returncode, "bad.txt: cannot be read" in check.stderr) == (1, True)
    lab.router.stop()
    assert not launch(lab.router)


def test_changes_lie_over_the_file_and_last(lab):
    a, b = lab.peers(2)
    api = start_with_list(lab, "20.0.0.0/8\n20.0.0.1\n21.0.0.1\n22.0.0.1\n", a)
    probes = [f"{first}.0.0.1" for first in range(20, 25)]
    lab.router.stop()
    assert saved_format(lab) == 1
    resume(lab)

    assert "by the entry 20.0.0.0/8" in api.refused(404, "DELETE", ENTRIES, prefix="20.0.0.2")
    answer = api.delete(ENTRIES, ["20.0.0.1", "21.0.0.1", "99.0.0.1"])
    assert (answer["removed"], answer["unchanged"], answer["entries"]) == (2, 1, 2)
    assert answer["still_covered"] == [{"prefix": "20.0.0.1/32", "by": "20.0.0.0/8"}]
    api.post(ENTRIES, ["22.0.0.1", {"prefix": "23.0.0.0/24", "expires": 3600}])
    assert passing(lab, a, b, *probes) == ["21.0.0.1", "24.0.0.1"]

    (lab.folder / "bad.txt").write_text("21.0.0.1\n24.0.0.1\n")
    api.post(RELOAD)
    assert passing(lab, a, b, *probes) == ["20.0.0.1", "21.0.0.1"]
    crash_and_resume(lab)
    assert passing(lab, a, b, *probes) == ["20.0.0.1", "21.0.0.1"]
    assert listed(api, source="removed") == ["20.0.0.1/32", "21.0.0.1/32"]
    page = api.get(ENTRIES, address="23.0.0.9")
    assert 3000 < page["entries"][0]["expires"] <= 3600
    document = api.get("/v1/openapi.json")
    for name, value in ("entries", page["entries"]), ("listed_blocklist", api.get(BAD)):
        jsonschema_rs.validate(document | {"$ref": f"#/components/schemas/{name}"}, value)

    api.delete(ENTRIES, all=True)
    lab.router.stop()
    assert saved_format(lab) == 3
    resume(lab)
    assert passing(lab, a, b, *probes) == ["20.0.0.1", "22.0.0.1", "23.0.0.1"]


def test_entries_expire_unless_they_are_renewed_or_in_the_file(lab):
    a, b = lab.peers(2)
    api = start_with_list(lab, "20.0.0.1\n", a)
    probes = [f"{first}.0.0.1" for first in range(20, 24)]
    api.post(ENTRIES, probes, expires=1)
    api.post(ENTRIES, "21.0.0.1\n22.0.0.1 expires 3600\n")
    wait_for(lambda: api.get(BAD)["state"]["added"] == 2, "the entries to expire")
    assert passing(lab, a, b, *probes) == ["23.0.0.1"]
    api.post(ENTRIES, ["22.0.0.1"], expires=1)
    crash_and_resume(lab)
    wait_for(lambda: listed(api, source="api") == ["21.0.0.1/32"], "the saved entry to expire")
    assert passing(lab, a, b, *probes) == ["22.0.0.1", "23.0.0.1"]


def test_a_list_in_use_stays_and_a_deleted_one_loses_its_entries_unless_that_is_undone(lab):
    a, b = lab.peers(2)
    api, interface = start(lab), f"/v1/interfaces/{a.name}"
    api.post(LISTS, {"name": "bad"}, status=201)
    api.post(ENTRIES, ["20.0.0.1"])
    assert 'did you mean "bad"' in api.refused(400, "PATCH", interface, {"blocklist": "bda"})
    assert "cannot be read" in api.refused(400, "POST", LISTS, {"name": "x", "file": "nonesuch"})
    api.refused(404, "POST", f"{LISTS}/x/entries", ["20.0.0.1"])
    api.patch(interface, {"blocklist": "bad"})
    assert a.name in api.refused(409, "DELETE", BAD)

    config = api.get("/v1/config")
    del config["blocklists"], config["interfaces"][0]["blocklist"]
    api.put("/v1/config", config, confirm=1)
    wait_for(lambda: api.get(LISTS)["blocklists"], "the undoing")
    assert not passing(lab, a, b, "20.0.0.1")

    api.put("/v1/config", config)
    assert passing(lab, a, b, "20.0.0.1")
    api.post(LISTS, {"name": "bad"}, status=201)
    assert listed(api) == []
    crash_and_resume(lab)
    assert listed(api) == []


def test_an_undoing_brings_back_what_the_file_had(lab):
    a, b = lab.peers(2)
    api, file = start_with_list(lab, "20.0.0.1\n", a), lab.folder / "bad.txt"
    probes = ["20.0.0.1", "21.0.0.1", "22.0.0.1"]
    file.write_text("21.0.0.1\n")
    api.post(RELOAD)
    file.write_text("0.0.0.0/0\n")
    api.post(RELOAD, confirm=600)
    api.post(ENTRIES, ["22.0.0.1"])
    assert not passing(lab, a, b, *probes)
    file.rename(lab.folder / "other.txt")
    api.patch(BAD, {"file": "other.txt"}, confirm=1)
    wait_for(lambda: api.get(BAD)["file"].endswith("bad.txt"), "the undoing")
    assert passing(lab, a, b, *probes) == ["20.0.0.1"]
    api.patch("/v1/interfaces/eth1", {"mtu": 1400})  # which does not miss the file


def test_churn_under_traffic_lets_no_listed_packet_through_and_loses_no_other(lab, cores):
    a, b = lab.peers(2)
    api = start_with_list(lab, "20.0.0.0/24\n", a, routes=[f"default via {b.address}"], cores=cores)
    rng, expected = random.Random(1), {"20.0.0.0/24"}

    def churn():
        for number in range(15):
            added = {f"20.0.{rng.randrange(8)}.{2 * rng.randrange(128)}/32" for _ in range(200)}
            expected.update(added)
            api.post(ENTRIES, list(added))
            a.send(*(udp("20.0.0.9", b.address) for _ in range(4)))
            deleted = rng.sample(sorted(expected - {"20.0.0.0/24"}), 150)
            expected.difference_update(deleted)
            api.delete(ENTRIES, deleted)
            if number % 10 == 0:
                api.post(RELOAD)

    under_traffic(lab, a, [f"20.0.{n}.{2 * n + 1}" for n in range(1, 64)], churn)
    wait_for(lambda: api.get(BAD)["state"]["dropped_by_source"] == 60, "every listed packet's drop")
    crash_and_resume(lab)
    pages = [api.get(ENTRIES, limit=99)]
    while pages[-1]["next"]:
        pages.append(api.get(ENTRIES, limit=99, **{"from": pages[-1]["next"]}))
    assert sorted(e["prefix"] for page in pages for e in page["entries"]) == sorted(expected)


def test_hopctl_makes_fills_and_removes_a_list(lab):
    lab.peers(1)
    start(lab)
    hopctl = Hopctl(lab)
    (lab.folder / "own.txt").write_text("20.0.0.0/8\n")
    (lab.folder / "typo.txt").write_text("21.0.0.1\n21.0.0.256\n")
    hopctl("blocklist create e file own.txt")
    hopctl("blocklist add e 20.0.0.1 expires 600")
    assert hopctl.lines("blocklist get e 20.0.0.1")[1].startswith(
        "blocked by 20.0.0.1/32 (api), for"
    )
    assert hopctl.error(1, "blocklist load e typo.txt").startswith("typo.txt:2: ")
    assert "host bits" in hopctl.error(2, "blocklist add e 21.0.0.1/8")
    lines = hopctl("blocklist entries e source api")
    assert "still blocked" in hopctl.attempt("blocklist del e 20.0.0.1").stderr
    assert hopctl("blocklist load e - replace", input=lines).startswith("1 added")
    assert "expires" in hopctl("blocklist entries e")
    hopctl("blocklist set e file none")
    hopctl("blocklist flush e")
    assert hopctl("blocklist get e 20.0.0.1") == "not listed\n"
    hopctl("blocklist destroy e")
    assert "no blocklist" in hopctl.error(1, "blocklist set e file own.txt")


@pytest.mark.slow
def test_millions_of_entries_survive_a_crash_and_list_as_they_were_loaded(lab):
    a, b = lab.peers(2)
    api = start_with_list(lab, "# none\n", a)
    numbers = random.Random(1).sample(range(20 << 24, 120 << 24), 2_000_000)
    addresses = [str(IPv4Address(number)) for number in numbers]
    addresses += [
        f"2001:db8:{n >> 16:x}:{n & 0xFFFF:x}::1" for n in numbers[:500_000] if n & 0xFFFF
    ]
    (lab.folder / "many.txt").write_text("\n".join(addresses))
    Hopctl(lab)("blocklist load bad many.txt")
    api.delete(ENTRIES, addresses[:10])
    crash(lab.router)
    resume(lab)
    assert passing(lab, a, b, *addresses[:100]) == addresses[:10]
    assert sorted(line.split("/")[0] for line in listed(api)) == sorted(addresses[10:])
