"""docs/cli.md and the manual pages say what the programs do.

An example must print what follows it, apart from the width of blanks; `...` stands for anything.
"""

import json
import re
import subprocess

import pytest
import yaml

from rig.hopctl import Hopctl
from rig.hopd import ONE_WORKER
from rig.paths import HOPD, PROJECT

PAGE = (PROJECT / "docs/cli.md").read_text()
MANUALS = PROJECT / "docs/man"
EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHOWS_FAILURE = re.compile(r'hopctl: (?!warning)|\{"type": "about:blank"')


def blocks(language, page=PAGE):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))


def manual_example(name):
    (text,) = re.findall(r"^\.EX\n(.*?)^\.EE$", (MANUALS / name).read_text(), re.M | re.DOTALL)
    return text.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\&", "")


def rendered(name):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", MANUALS / name]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def start_with(lab, text):
    """Runs a page's config, and leaves it as the file, after the keys that the lab must choose."""
    config = yaml.safe_load(text)
    api = config.get("api", {}) | {"socket": str(lab.router.socket_path)}
    own = {"api": api, "cores": ONE_WORKER, "state_dir": str(lab.router.state_dir)}
    (lab.folder / "token").write_text("0123456789abcdef0123456789abcdef\n")
    lab.switch.ip("link set lo up")
    lab.router.start(config | own)
    lab.router.config_path.write_text(yaml.safe_dump(own) + re.sub(r"\Aapi:.*\n", "", text))
    return Hopctl(lab)


def run_examples(hopctl, text):
    examples = EXAMPLE.findall(text)
    assert examples
    for command, shown in examples:
        result = hopctl.bash(f"exec 2>&1; {command}")
        pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("...")))
        assert re.fullmatch(pattern, " ".join(result.stdout.split())), f"{command}\n{result.stdout}"
        assert bool(result.returncode) == bool(SHOWS_FAILURE.match(shown)), command


def test_the_examples_of_the_page(lab):
    assert blocks("console").count("$ hopctl") == PAGE.count("$ hopctl")
    run_examples(start_with(lab, blocks("yaml")), blocks("console"))


def test_the_examples_of_the_page_on_vrfs(lab):
    page = (PROJECT / "docs/vrfs.md").read_text()
    run_examples(start_with(lab, blocks("yaml", page)), blocks("console", page))


def test_the_examples_of_the_page_on_filters(lab):
    page = (PROJECT / "docs/filters.md").read_text()
    run_examples(start_with(lab, blocks("yaml", page)), blocks("console", page))


def test_the_examples_of_the_page_on_blocklists(lab):
    page = (PROJECT / "docs/blocklists.md").read_text()
    (lab.folder / "attackers.txt").write_text("203.0.113.0/24 ; SBL1\n")
    run_examples(start_with(lab, blocks("yaml", page)), blocks("console", page))


@pytest.mark.parametrize("name", ["hopctl.1", "hopd.8"])
def test_the_examples_of_the_manuals(lab, name):
    run_examples(start_with(lab, manual_example("hopd.yaml.5")), manual_example(name))


def test_every_command_is_described(lab):
    manual = rendered("hopctl.1")
    for command in Hopctl(lab).json("help")["commands"]:
        usage = command["usage"].removeprefix("hopctl ").replace("|", r"\|")
        assert f"| `{usage.replace(' [confirm SECONDS] [dry-run]', '` †')}" in PAGE
        assert re.search(rf"^ +{command['object']} (\w+ \| )*{command['verb']}\b", manual, re.M)


def test_every_option_and_key_is_in_a_manual(lab):
    helps = {"hopctl.1": Hopctl(lab)("--help"), "hopd.8": lab.switch.run(HOPD, "--help")}
    for name, text in helps.items():
        assert set(re.findall(r"--[\w-]+", text)) == set(re.findall(r"--[\w-]+", rendered(name)))
    keys = json.loads((PROJECT / "config/hopd.schema.json").read_text())["properties"]
    assert keys.keys() <= set(re.findall(r"^ +(\w+)", rendered("hopd.yaml.5"), re.MULTILINE))
