"""A worker that is never done: the API answers, and its changes take effect. Nothing is timed."""

import json
from dataclasses import replace

import pytest
from bench.suite import api
from bench.wire.measure import started
from bench.wire.process import Conditions
from bench.wire.programs import CONTROL_CORE, WORKER_CORE, Hopd
from bench.wire.scenario import Inputs
from bench.wire.scenarios import choose_scenarios

from rig.paths import HOPD


@pytest.mark.parametrize("control", [CONTROL_CORE, WORKER_CORE], ids=["apart", "on one core"])
def test_the_api_answers_beside_a_saturated_worker(control):
    inputs = Inputs([], 2000, 16384, 1)
    hopd = Hopd("hopd", HOPD, {"cores": {"control": control, "workers": [WORKER_CORE]}})
    answers = []

    def ask(is_over):
        with api.connect(entry.process) as client:
            while not is_over(0):
                client.call("POST", "/v1/routes", f"blackhole 10.255.0.{len(answers) % 256}")
                answers.append(json.loads(client.call("GET", "/v1/counters")))

    def has_answered_under_load():
        received = {a["workers"][0]["received"] for a in answers}
        return len(received) > 5

    with started([hopd], choose_scenarios(["ipv4"], inputs), inputs, 1) as [entry]:
        for windows in 4, 16, 64, 256:
            answers.clear()
            replace(entry, conditions=Conditions(meanwhile=ask)).run_round(windows)
            if has_answered_under_load():
                break
    assert has_answered_under_load()
    assert not any(answers[-1]["drops"].values())
