"""`demo`: every main step, on a simulated study."""

import logging
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.atomic import is_free, write_text
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute
from raven_katydid.simulation.calls import BAT
from raven_katydid.simulation.study import simulate_study
from raven_katydid.tensorflow_start import require_tensorflow
from raven_katydid.workflows.detect import detect
from raven_katydid.workflows.evaluate import evaluate
from raven_katydid.workflows.export import export
from raven_katydid.workflows.init import init
from raven_katydid.workflows.train import train

log = logging.getLogger(__name__)

EPOCHS = 12
SEGMENTS_PER_EPOCH = 2048


@dataclass(frozen=True)
class Demonstrated:
    model: Path
    detections: Path
    bundle: Path
    calls: int
    """Planted in recordings that training never heard."""
    calls_found: int
    detection_count: int
    true_detections: int


def demo(folder: StrPath, *, seed: int = 0) -> Demonstrated:
    """Simulate a small study at 96 kHz in a new folder, then train, detect and export."""
    require_tensorflow()
    folder = absolute(folder)
    if not is_free(folder):
        raise UsageError(f"{folder}: is not empty. Give the demo a new folder, or remove this one.")
    audio = folder / "audio"
    log.info("1/4 Simulating eight species, in cages and in a forest with bats and a chorus")
    simulate_study(audio, seed=seed)

    log.info("2/4 Training")
    project = init(folder, focal=audio / "focal", field=audio / "field", fully_annotated=True).path
    settings = project.read_text("utf-8").replace(f'# suppress = ["{BAT.name}"]', f'suppress = ["{BAT.name}"]')
    write_text(project, f"{settings}segments_per_epoch = {SEGMENTS_PER_EPOCH}  # short, for the demo\n")
    model = train(folder, epochs=EPOCHS, seed=seed).model

    log.info("3/4 Detecting in recordings that training never heard")
    detected = detect(model, audio / "new", out=folder / "detections")
    log.info("4/4 Exporting for Raven Pro")
    bundle = export(model, to="raven", out=folder / "raven-bundle").bundle

    figures = evaluate(model, audio / "new", out=folder / "evaluation").metrics["pooled"]
    return Demonstrated(
        model, detected.out, bundle, *(figures[key] for key in ("calls", "found", "detections", "true"))
    )
