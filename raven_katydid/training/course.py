"""From a project to its model folder. TensorFlow is loaded only once the audio is known to be usable."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from raven_katydid.annotations.frame import free_name
from raven_katydid.atomic import atomic_folder, is_free, move
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.cores import blas_on_one_thread
from raven_katydid.dataset.building import Dataset, build_dataset, front_end_for, model_front_end
from raven_katydid.dataset.sampling import class_weights
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation.calibration import from_annotations, with_choices
from raven_katydid.evaluation.detectors import matching_for
from raven_katydid.evaluation.trial import try_model
from raven_katydid.files import digest, encode, file_stamp
from raven_katydid.model.card import (
    KERAS_FILE,
    ModelCard,
    ModelClass,
    read_card,
    trainable_front_end,
    write_card,
)
from raven_katydid.model.kinds import open_model
from raven_katydid.project.folder import Project
from raven_katydid.project.settings import Settings
from raven_katydid.tensorflow_start import load_tensorflow
from raven_katydid.wording import counted, listing

if TYPE_CHECKING:
    from raven_katydid.plugin.chains import Step

log = logging.getLogger(__name__)

_FIRST_THRESHOLDS = (0.3, 0.7)
"""A class's held-out calls often come from one recording, which cannot justify an extreme threshold."""


@dataclass(frozen=True)
class Trained:
    model: Path
    history: dict[str, list[Any]]
    """`loss` and `val_loss` for each epoch."""
    earlier_model: Path | None
    """Where the project's previous model now is."""
    failures: list[str]


def train_project(
    project: Project,
    write_model: Callable[[Any, ModelCard, Path], None],
    base: Path | None = None,
    extra_steps: Sequence["Step"] = (),
) -> Trained:
    front_end = trainable_front_end(read_card(base), base) if base else model_front_end(project.settings)
    dataset = build_dataset(project, front_end_for(project.settings, front_end))
    if base and _is_further_lesson(read_card(base), dataset):
        project = replace(project, settings=_gentler(project))
    settings = project.settings.training

    load_tensorflow(for_training=True)
    from raven_katydid.networks.assembly import has_boxes
    from raven_katydid.reports.curves import plot_losses
    from raven_katydid.training.box_losses import band_loss, inside_loss
    from raven_katydid.training.checkpoint import Checkpoint
    from raven_katydid.training.fitting import (
        Regimen,
        fit,
        learning_rate_schedule,
        seed_everything,
        weighted_cross_entropy,
    )
    from raven_katydid.training.optimizers import optimizer_for
    from raven_katydid.training.pairing import network_and_feeder

    seed_everything(settings.seed)
    fitted, taught, feeder = network_and_feeder(dataset, project.settings, front_end, base, extra_steps)
    weights = class_weights(dataset.training.per_class) if settings.balance == "weights" else np.float32(1)
    loss = weighted_cross_entropy(weights)
    regimen = Regimen(
        settings.epochs,
        settings.batch_size,
        learning_rate_schedule(settings),
        optimizer_for(settings),
        [loss, inside_loss, band_loss] if has_boxes(fitted) else loss,
        validate_until=feeder.reclaims_from,
    )
    log.info(
        "Training %s on %s: %s of %s.",
        settings.network,
        counted(feeder.num_classes, "class"),
        counted(settings.epochs, "epoch"),
        counted(feeder.epoch_size, "clip" if settings.clip_s else "segment"),
    )
    if feeder.reclaims_from:
        log.info(
            "Some recordings are set aside to check progress. After epoch %d, most are trained on too.",
            feeder.reclaims_from,
        )
    checkpoint = Checkpoint(project.checkpoint, _run_identity(project, dataset, base, extra_steps))
    with blas_on_one_thread():
        history = fit(taught, feeder, regimen, checkpoint)

    course = {"segments": settings.epochs * feeder.epoch_size, "history": history}
    with atomic_folder(project.model) as partial:
        card = _card(project, dataset, front_end, base, course)
        write_model(fitted, card.model_copy(update={"lowest_rate": min(feeder.lower_rates, default=None)}), partial)
        _set_first_thresholds(partial, dataset)
        plot_losses(history, partial / "training.png")
        earlier = _set_aside(project.model)
    checkpoint.path.unlink()
    return Trained(project.model, history, earlier, dataset.failures)


def _is_further_lesson(base: ModelCard, dataset: Dataset) -> bool:
    """Whether the model knows every class, and most of the recordings that were not merely reviewed."""
    heard = {one["audio"] for one in base.provenance.get("recordings", ())}
    is_heard = [one.fingerprint in heard for one in dataset.recordings if one.kind and not one.is_reviewed]
    return set(dataset.class_names) <= set(base.class_names) and 2 * sum(is_heard) >= len(is_heard)


def _gentler(project: Project) -> Settings:
    """Shorter and in smaller steps, so that the model keeps what it knew. What the user has set stands."""
    training = project.settings.training
    changes = {"epochs": training.epochs // 2, "learning_rate": training.learning_rate / 3}
    changes = {key: value for key, value in changes.items() if key not in project.chosen}
    return project.settings.model_copy(update={"training": training.model_copy(update=changes)})


def _set_first_thresholds(model: Path, dataset: Dataset) -> None:
    """From the field alone: clean focal recordings say nothing of false detections."""
    detector = open_model(model)
    card = detector.card
    outdoors = [one for one in dataset.held_out if one.kind != "focal"]
    if outdoors and not all(one.suppress for one in card.classes):
        with suppress(KatydidError):  # the audio's drive was removed during training
            trial = try_model(detector, outdoors, card.grouping)
            choices = from_annotations(
                trial.reference, trial.detector, None, matching_for(trial.detector, card), limits=_FIRST_THRESHOLDS
            )
            card = with_choices(card, choices)
            write_card(card, model)
    if uncalibrated := [one.name for one in card.classes if not (one.calibration or one.suppress)]:
        log.info(listing("Classes with the usual threshold of 0.5, until you run `calibrate`", uncalibrated, most=5))


def _run_identity(project: Project, dataset: Dataset, base: Path | None, extra_steps: Sequence["Step"]) -> str:
    facts: list[object] = [
        project.settings.model_dump_json(),
        dataset.class_names,
        base and file_stamp(base / KERAS_FILE),
    ]
    facts += [
        [recording.fingerprint for recording in dataset.recordings],
        digest(dataset.training.labels.tobytes()),
    ]
    facts += [[(type(step.augmentation).__name__, step.probability) for step in extra_steps]]
    return digest(encode(repr(facts)))


def _card(
    project: Project,
    dataset: Dataset,
    front_end: FrontEnd,
    base: Path | None,
    course: dict[str, Any],
) -> ModelCard:
    rules = project.settings.classes
    suppressed = {*rules.suppress, *([rules.reject] if rules.keep else [])}
    classes = [
        ModelClass(
            name=one.name,
            low_hz=one.low_hz,
            high_hz=one.high_hz,
            duration_s=round(one.duration_s, 4),
            gap_s=round(one.gap_s, 4),
            has_bands=one.has_bands,
            suppress=one.name in suppressed,
        )
        for one in dataset.classes
    ]
    held_out = {str(one.path) for one in dataset.held_out}
    recordings = [
        {
            "name": Path(one.name).name,
            "source": one.kind,
            "audio": one.fingerprint,
            "held_out": one.name in held_out,
        }
        for one in dataset.recordings
        if one.kind
    ]
    provenance = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "raven_katydid": version("raven-katydid"),
        "calls": {one.name: one.calls for one in dataset.classes},
        "recordings": recordings,
        **course,
        "fine_tuned_from": base and read_card(base).provenance,
    }
    # Models are passed around, so they do not say where anyone keeps their files.
    private = {"source": True, "augmentation": {"impulse_responses"}, "training": {"imagenet_weights"}}
    return ModelCard(
        network=project.settings.training.network,
        front_end=front_end,
        classes=tuple(classes),
        grouping=project.settings.detection.grouping,
        matching=project.settings.detection.matching,
        settings=project.settings.model_dump(mode="json", exclude=private),  # type: ignore[arg-type]
        provenance=provenance,
    )


def _set_aside(model: Path) -> Path | None:
    if is_free(model):
        return None
    shelf = model.with_name("earlier-models")
    shelf.mkdir(exist_ok=True)
    stamp = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(model.stat().st_mtime))
    return move(model, shelf / free_name(stamp, {path.name for path in shelf.iterdir()}))
