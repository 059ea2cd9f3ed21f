"""The docs name only tests and files that exist, and each known pitfall has its tests."""

import re

import pytest

from differential.differences import RULES
from rig.paths import PROJECT

PAGE = PROJECT / "docs/conformance.md"
SOURCES = [*PROJECT.glob("tests/unit/*/test_*.c"), *PROJECT.glob("tests/system/test_*.py")]

PITFALLS = range(1, 24)
ONLY_IN = {13: {6}, 14: {6}, 16: {4}}
# Tests whose names carry no number.
ALSO_COVER = {
    "test_linux_keeps_the_router_reachable": 12,
    "test_all_fragments_of_a_datagram_take_one_path": 22,
    "test_two_routers_in_a_row_split_independently": 22,
    "test_weights_of_1_and_256": 23,
    "test_a_failed_link_moves_only_its_own_flows": 23,
}


def families_of_tests(path):
    """The IP versions that each test of a file runs in. One in C runs only if main() lists it."""
    text = path.read_text()
    if path.suffix == ".py":
        runs = re.findall(r"^def (test_\w+)\((.*?)\):", text, re.MULTILINE | re.DOTALL)
    else:
        main = re.sub(r"_setup\((\w+), \w+\)", r"(\1)", text[text.index("\nint main(") :])
        listed = re.findall(r"(\w+\(\s*(?:\w+,\s*)?)(\w+)[,)]", main)
        runs = [(name, how) for how, name in listed]
    families = {}
    for name, how in runs:
        if re.search(r"\bfamily\b|IN_EACH_|IN_BOTH_|either_family", f"{how} {name}"):
            versions = {4, 6}
        else:
            is_ipv6 = re.search("ipv6|discovery|CROWDED", f"{path.name} {how} {name}")
            versions = {6} if is_ipv6 else {4}
        families.setdefault(name, set()).update(versions)
    return families


@pytest.fixture(scope="module")
def tests():
    return [(path.name, *test) for path in SOURCES for test in families_of_tests(path).items()]


@pytest.mark.parametrize(("page", "fewest"), [("conformance", 50), ("limits", 50), ("security", 5)])
def test_every_test_that_a_page_names_exists(tests, page, fewest):
    text = (PROJECT / f"docs/{page}.md").read_text()
    named, file = set(), None
    for new_file, name in re.findall(r"`([\w.]*)::([a-z]\w{7,})`", text):
        file = new_file or file
        named.add((file, name))

    assert len(named) > fewest
    assert named - {(file, name) for file, name, _ in tests} == set()


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_every_source_file_that_a_page_names_exists(page):
    paths = re.findall(r"`((?:app|bench|config|lib|tests)/[\w./]*)`", (PROJECT / page).read_text())

    assert len(paths) > 10
    assert [path for path in paths if not (PROJECT / path).exists()] == []


def test_the_page_lists_each_difference_from_linux_with_its_section():
    listed = re.findall(r"^\| `(\w+)` \|.*\| (RFC [^|]+) \|$", PAGE.read_text(), re.MULTILINE)

    assert dict(listed) == {name: section for name, (section, _, _) in RULES.items()}


def test_each_pitfall_has_a_test_in_each_family(tests):
    missing = {(number, v) for number in PITFALLS for v in ONLY_IN.get(number, (4, 6))}
    for _, name, versions in tests:
        numbered = re.search(r"pitfall_(\d+)_", name)
        number = int(numbered[1]) if numbered else ALSO_COVER.get(name)
        missing -= {(number, version) for version in versions}

    assert missing == set()
