"""A short soak, and proof that it notices a router which is not as the model has it."""

import pytest

from rig.hopd import CORES
from soak.changes import ACTORS, Actor
from soak.model import CHURNED
from soak.network import FOR_RED, Path, route_line
from soak.run import Soak
from soak.traffic import Lost, Misrouted

pytestmark = [pytest.mark.slow, pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")]


def test_twenty_seconds(lab):
    soak = Soak(lab, seed=1)
    tally = soak.run(20)
    assert tally["had one way only"] > 0
    assert tally["rightly dropped"] > 0
    assert soak.n_acts.keys() >= {"routes", "labels", "blocklist", "links", "config", "reader"}


@pytest.mark.parametrize(("paths", "verdict"), [([Path(FOR_RED)], Misrouted), ([], Lost)])
def test_one_address_with_a_wrong_route_is_noticed(lab, paths, verdict):
    class Saboteur(Actor):
        pause = 0.1

        def act(self):
            self.api.post("/v1/routes", route_line(CHURNED[-1].prefixes[0], paths), source="bad")

    with pytest.raises(verdict, match=str(CHURNED[-1])):
        Soak(lab, seed=1, patience=5).run(120, actors=(*ACTORS, Saboteur))
