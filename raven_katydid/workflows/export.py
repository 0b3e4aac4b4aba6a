"""`export`: a model as a bundle for Raven Pro, PAMGuard or Koogu."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model_bundle import koogu, pamguard, raven
from model_bundle.description import BundleClass, Description
from raven_katydid.atomic import atomic_file, atomic_folder, is_free, write_text
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.files import StrPath, absolute, natural_order
from raven_katydid.model.card import ModelCard, write_card
from raven_katydid.reports.model_card import MODEL_CARD_FILE, model_card_text
from raven_katydid.tensorflow_start import load_tensorflow

_WRITERS = {"raven": raven.write, "pamguard": pamguard.write, "koogu": koogu.write}


@dataclass(frozen=True)
class Exported:
    bundle: Path
    largest_difference: float
    """Between the bundle's scores in a TensorFlow session and the model's own."""
    installed: Path | None


def export(model: StrPath, *, to: str, out: StrPath, install: bool = False) -> Exported:
    """Write a bundle for "raven", "pamguard" or "koogu". It appears at `out` only once it is verified.

    `install` also copies a Raven bundle into Raven Pro's Models folder.
    """
    require_choice(to, _WRITERS, "bundle format")
    if install and to != "raven":
        raise UsageError("--install is for --to raven.")
    out = absolute(out)
    if to == "pamguard" and out.suffix.lower() != ".kgu":  # PAMGuard goes by the suffix
        out = out / f"{out.name}.kgu" if out.is_dir() else out.with_name(f"{out.name}.kgu")
    installed = _raven_models_folder() / out.name if install else None
    for path in filter(None, [out, installed]):
        if not is_free(path):
            raise UsageError(f"{path}: already exists, and is kept. Choose another --out, or remove it.")
    opened = open_any_model(model)
    card = opened.card

    load_tensorflow()
    from model_bundle.saved_model import write_frozen
    from model_bundle.verifying import verify
    from raven_katydid.networks.serving import signatures

    def restored(scores: np.ndarray) -> np.ndarray:
        return pamguard.mapped(scores, [1 - one.threshold for one in card.classes]) if to == "pamguard" else scores

    with KatydidError.from_bundle_errors(), _staged(out, to) as staged:
        folder = staged / koogu.FOLDER if to == "koogu" else staged
        write_frozen(signatures(opened.folder, card, to), folder)
        _WRITERS[to](_description(card), folder)
        write_card(card, folder)
        write_text(staged / MODEL_CARD_FILE, model_card_text(card, to))
        verified = verify(staged, expected=opened.score_alone, tolerance=opened.bundle_tolerance, restored=restored)
    if installed and installed != out:
        with atomic_folder(installed) as partial:
            shutil.copytree(out, partial, dirs_exist_ok=True)
    return Exported(out, verified.largest_difference or 0.0, installed)


@contextmanager
def _staged(out: Path, to: str) -> Iterator[Path]:
    if to != "pamguard":
        with atomic_folder(out) as partial:
            yield partial
        return
    with tempfile.TemporaryDirectory(prefix="kgu-") as folder, atomic_file(out) as partial:
        yield Path(folder)
        pamguard.pack(Path(folder), partial)


def _description(card: ModelCard) -> Description:
    front_end = card.front_end
    classes = tuple(BundleClass(one.name, one.threshold, one.low_hz, one.high_hz, one.suppress) for one in card.classes)
    text = f"Exported by raven-katydid: {len(classes)} classes, segments of {front_end.segment_s:.4g} s"
    return Description(text, front_end.sample_rate, front_end.segment, classes, front_end.advance)


def _raven_models_folder() -> Path:
    folders = sorted(Path.home().glob("Raven Pro */Models"), key=natural_order)
    if not folders:
        raise KatydidError(
            f"{Path.home()}: has no folder like 'Raven Pro 1.6/Models'. Export without --install, and copy the bundle "
            "to the computer that has Raven Pro."
        )
    return folders[-1]
