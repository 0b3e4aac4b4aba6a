"""`export`: a model as a bundle for another program."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model_bundle import raven
from model_bundle.description import BundleClass, Description
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import StrPath, absolute, atomic_folder, is_free
from raven_katydid.model.scorer import Scorer
from raven_katydid.tensorflow_start import load_tensorflow


@dataclass(frozen=True)
class Exported:
    bundle: Path
    largest_difference: float


def export(model: StrPath, *, to: str = "raven", out: StrPath) -> Exported:
    scorer, out = Scorer(model), absolute(out)
    if not is_free(out):
        raise UsageError(f"{out}: already exists. Choose another --out, or remove it.")
    card, front_end = scorer.card, scorer.card.front_end
    classes = tuple(BundleClass(c.name, c.threshold, c.low_hz, c.high_hz, c.suppress) for c in card.classes)
    description = Description("raven-katydid", front_end.sample_rate, front_end.segment, classes)

    load_tensorflow()
    from model_bundle.saved_model import SessionModel, write_frozen
    from raven_katydid.networks.assembly import load_network, score_segments

    network = load_network(scorer.folder)
    with atomic_folder(out) as partial:
        write_frozen(
            {"serving_default": (lambda x: score_segments(network, x, front_end), [front_end.segment])},
            partial,
        )
        raven.write(description, partial)
        segments = np.random.default_rng(0).normal(0, 0.01, (3, front_end.segment)).astype(np.float32)
        with SessionModel(partial, raven.read(partial)) as session:
            difference = np.abs(session.scores(segments) - np.concatenate([scorer.score(s) for s in segments])).max()
        if not difference < 0.01:
            raise KatydidError(f"{out}: not written, as its scores differ from the model's by {difference:.3g}.")
    return Exported(out, float(difference))
