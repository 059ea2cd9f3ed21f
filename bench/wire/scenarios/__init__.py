"""All scenarios, by name. A feature adds a module here."""

from collections.abc import Iterable

from ..scenario import Inputs, Recipe, Scenario
from . import blocklists, bridges, filters, labels, layers, reverse_path, routing, watching

MODULES = routing, layers, watching, reverse_path, blocklists, labels, filters, bridges
RECIPES: dict[str, Recipe] = {
    name: recipe for module in MODULES for name, recipe in module.RECIPES.items()
}


def choose_scenarios(names: Iterable[str], inputs: Inputs) -> dict[str, Scenario]:
    """Those named, each after its baselines."""
    chosen: dict[str, Scenario] = {}

    def choose(name: str) -> None:
        if name not in chosen:
            scenario = RECIPES[name](inputs)
            for part in scenario.baseline:
                choose(part)
            chosen[name] = scenario

    for name in names:
        choose(name)
    return chosen
