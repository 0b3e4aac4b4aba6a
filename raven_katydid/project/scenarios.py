"""The settings of each run in an experiment."""

from collections.abc import Sequence
from typing import Any

from raven_katydid.project.recipes import Values, overlaid
from raven_katydid.project.settings import CHAINS, Scenario, Source

_SIMULATED_PLAYBACK = 0.3


def paper_scenarios(sources: Sequence[Source]) -> list[Scenario]:
    """The katydid paper's four. Where nothing was played back in the forest, simulated playback stands in."""

    def simulated(probability: float) -> Values:
        return {"focal": {"playback": {"probability": probability}}}

    is_recorded = any(source.kind == "playback" for source in sources)
    with_playback = simulated(0 if is_recorded else _SIMULATED_PLAYBACK)
    return [
        Scenario(name="original", leave_out=("playback",), augment=False),
        Scenario(name="augmented", leave_out=("playback",), augmentation=simulated(0)),
        Scenario(name="playback", augmentation=with_playback),
        Scenario(name="mobilenet", augmentation=with_playback, training={"network": "mobilenet"}),
    ]


def changed_by(scenario: Scenario, written: Values, seed: int) -> Values:
    """What project.toml would say if it described this one run."""
    changes: dict[str, Any] = scenario.model_dump(exclude={"name", "augment", "leave_out"}, exclude_none=True)
    result = overlaid(overlaid(written, changes), {"training": {"seed": seed}})
    result["source"] = [source for source in written["source"] if source["kind"] not in scenario.leave_out]
    if not scenario.augment:
        silenced: Values = {chain: {"order": []} for chain in CHAINS} | {"overlay": {"probability": 0}}
        silenced |= {"strangers": 0, "lower_rates": 0}
        result = overlaid(result, {"augmentation": silenced})
    result.pop("experiment", None)
    return result
