"""Runs the examples of the API's pages, from top to bottom, against one hopd.

A `yaml` block is added to the config file, and restarts hopd. In a `console` block, each command
must print what follows it, apart from blanks; `...` stands for anything.
"""

import os
import re

import pytest
import yaml

from rig.api import resume
from rig.paths import PROJECT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def matches(shown, printed):
    parts = "".join(shown.split()).split("...")
    return re.fullmatch(".*".join(map(re.escape, parts)), "".join(printed.split()))


@pytest.mark.parametrize("page", ["api.md", "state.md"])
def test_the_examples(lab, page):
    text = (PROJECT / "docs" / page).read_text()
    blocks = BLOCK.findall(text)
    assert {language for language, _ in blocks} == {"yaml", "console"}
    lab.switch.ip("link set lo up")
    environment = os.environ | {"HOPD_SOCKET": str(lab.router.socket_path), "no_proxy": "*"}
    lab.router.config_path.touch()
    functions, commands = [], 0

    for language, block in blocks:
        if language == "yaml":
            config = yaml.safe_load(lab.router.config_path.read_text()) or {}
            lab.router.stop()
            lab.router.config_path.write_text(yaml.safe_dump(config | yaml.safe_load(block)))
            resume(lab)
            continue
        for command, shown in EXAMPLE.findall(block):
            script = "\n".join(["set -eo pipefail", *functions, command])
            printed = lab.switch.run("bash", "-c", script, cwd=lab.folder, env=environment)
            assert matches(shown, printed), f"$ {command}\n{printed}"
            functions += [command] if re.match(r"\w+\(\)", command) else []
            commands += 1
    assert commands == text.count("\n$ ")
