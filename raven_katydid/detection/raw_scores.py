"""Scores in Koogu's raw format: classes_list.json, and one .npz for each recording.

Ours also say how they were made, so that they can be grouped again without running the model.
"""

import json
import zipfile
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from raven_katydid.atomic import atomic_file
from raven_katydid.audio.metadata import Metadata
from raven_katydid.audio.recording import AudioInfo, audio_info
from raven_katydid.detection.scores import Findings, Scores
from raven_katydid.errors import KatydidError

_DAMAGED = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


def write_scores(scores: Scores, path: Path, *, made_from: str) -> None:
    """`made_from` identifies the audio, the model and how it listened."""
    notes = {"made_from": made_from, "info": asdict(scores.info), "findings": asdict(scores.findings)}
    boxes: dict[str, Any] = {
        f"boxes_{at}_{name}": one for at, own in enumerate(scores.boxes or ()) for name, one in own.items()
    }
    with atomic_file(path) as partial:
        np.savez(
            partial,
            fs=scores.sample_rate,
            clip_length=scores.segment,
            clip_offsets=scores.first,
            scores=scores.values,
            channels=np.array(scores.channels) - 1,
            raven_katydid=json.dumps(notes, default=datetime.isoformat),
            **boxes,
        )


def origin_of(path: Path) -> str | None:
    """What they were made from, if they are there and are ours."""
    try:
        with np.load(path) as stored:
            return str(json.loads(str(stored["raven_katydid"]))["made_from"])
    except _DAMAGED:
        return None


def read_scores(path: Path, recording: Path) -> Scores:
    """Ours, or Koogu's own."""
    try:
        with np.load(path) as stored:
            values, first = stored["scores"].astype(np.float32, copy=False), stored["clip_offsets"].astype(np.int64)
            channels = tuple(int(number) + 1 for number in stored.get("channels", range(len(values))))
            framing = int(stored["fs"]), int(stored["clip_length"])
            boxes = [
                {key.removeprefix(f"boxes_{at}_"): stored[key] for key in stored if key.startswith(f"boxes_{at}_")}
                for at in range(len(values))
            ]
            notes = json.loads(str(stored["raven_katydid"])) if "raven_katydid" in stored else None
    except _DAMAGED as error:
        raise KatydidError(f"{path}: is missing or damaged, or does not hold raw scores.") from error
    if notes is None:
        return Scores(recording, audio_info(recording), *framing, first, np.nan_to_num(values), channels, Findings())
    said = notes["findings"]["metadata"]
    metadata = Metadata(**said | {"start": said["start"] and datetime.fromisoformat(said["start"])})
    findings = Findings(**notes["findings"] | {"metadata": metadata})
    return Scores(
        recording,
        AudioInfo(**notes["info"]),
        *framing,
        first,
        values,
        channels,
        findings,
        boxes if all(boxes) else None,
    )
