"""hopd against the OpenAPI document that it serves."""

import json
import os
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path

import jsonschema_rs
import pytest

from rig.api import crash_and_resume, start
from rig.packets import udp
from rig.paths import PROJECT

TOKEN = "0123456789abcdef0123456789abcdef"
METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,"
CHECKS += "response_schema_conformance"


def test_the_document_has_the_configs_schema_and_every_method(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    document = api.get("/v1/openapi.json")

    schema = (PROJECT / "config/hopd.schema.json").read_text()
    shared = json.loads(schema.replace("#/$defs/", "#/components/schemas/"))["$defs"]
    assert {name: document["components"]["schemas"][name] for name in shared} == shared
    for reference in re.findall(r'"\$ref": "#/([^"]*)"', json.dumps(document)):
        assert reduce(dict.get, reference.split("/"), document), reference

    for template, operations in document["paths"].items():
        path = template.format(name=a.name, interface=a.name, address=a.address, number=1)
        answer = api.request("OPTIONS", path)
        answer.problem(405)
        allowed = set(re.findall(r"\w+", answer.headers["Allow"])) - {"HEAD"}
        assert allowed == METHODS & set(map(str.upper, operations)), path


def test_a_busy_routers_answers_fit_the_document(lab):
    """Generated requests seldom build such a state."""
    a, b = lab.peers(2)
    api = start(lab, interfaces=[{"name": "broken", "device": "net_nonesuch0"}])
    multipath = f"20.0.0.0/8 nexthop via {a.address} nexthop via 10.2.0.9 nexthop via 192.0.2.7"
    onlink = "21.0.0.0/8 via 192.0.2.7 dev eth1 onlink metric 3 expires 600"
    api.post("/v1/routes", [multipath, onlink, "prohibit default", "20.0.0.0/9 via 192.0.2.7"])
    api.patch("/v1/interfaces/eth1", {"mtu": 1400}, confirm=600)
    lab.exchange(a, udp(a.address, b.address_of(9)))
    document = api.get("/v1/openapi.json")

    addresses = (
        "20.0.0.1",
        "21.0.0.1",
        "22.0.0.1",
        "10.1.0.1",
        "10.1.255.255",
        "10.2.0.8",
        "0.0.0.0",
    )
    requests = [("/v1/lookup", {"address": address}) for address in addresses]
    for path, operations in document["paths"].items():
        is_finite = "get" in operations and "stream" not in operations["get"].get("tags", [])
        if is_finite and "{" not in path and path not in {"/v1/lookup", "/metrics"}:
            requests.append((path, {}))
    for path, query in requests:
        content = document["paths"][path]["get"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": document["components"]}
        jsonschema_rs.validate(schema, api.get(path, **query))


@pytest.mark.parametrize(
    "options",
    [
        pytest.param("--phases examples,fuzzing --max-examples 4", id="short"),
        pytest.param("--max-examples 200", id="long", marks=pytest.mark.slow),
    ],
)
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(lab, options):
    lab.switch.ip("link set lo up")
    (lab.folder / "token").write_text(TOKEN)
    (lab.folder / "routes.txt").write_text("blackhole 203.0.113.0/24\n")
    listener = {"listen": "127.0.0.1:8080", "token_file": "token"}
    api = start(
        lab,
        api={"socket": str(lab.router.socket_path), **listener},
        interfaces=[{"name": "wan", "device": "net_null9,no-rx=1", "addresses": ["192.0.2.1/24"]}],
    )

    command = [Path(sys.executable).with_name("schemathesis"), "run", *options.split()]
    command += ["--seed", "1", "--generation-database", "none", "--checks", CHECKS, "--no-color"]
    command += ["--suppress-health-check", "all", "--header", f"Authorization: Bearer {TOKEN}"]
    command += ["--exclude-tag", "stream"]  # those answers never end
    hooks = {
        "SCHEMATHESIS_HOOKS": "rig.schemathesis_hooks",
        "PYTHONPATH": str(Path(__file__).parent),
    }
    run = lab.switch.spawn(
        *command,
        "http://127.0.0.1:8080/v1/openapi.json",
        env=os.environ | hooks | {"no_proxy": "127.0.0.1"},
        cwd=lab.folder,
        stdout=subprocess.PIPE,
        text=True,
    )
    report, _ = run.communicate()
    assert run.returncode == 0, report

    # Whatever state that has left, it is sound and can be started from.
    assert api.fib_is_right()
    api.request("POST", "/v1/config/confirm")
    config = api.get("/v1/config")
    crash_and_resume(lab)
    assert api.put("/v1/config", config, dry_run=True)["changes"] == []
