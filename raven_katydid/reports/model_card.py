"""The page of plain text that goes with every bundle."""

from collections import Counter

from model_bundle import pamguard
from raven_katydid.model.card import ModelCard
from raven_katydid.wording import counted

MODEL_CARD_FILE = "README.txt"

_INSTALLING = {
    "raven": "Copy this folder into C:\\Users\\<you>\\Raven Pro 1.6\\Models (Raven Pro 1.6.5 or later).\n"
    "The Learning Detector lists it under the folder's name.",
    "pamguard": "In PAMGuard's deep learning module, choose this .kgu file as the model.\n"
    f"Set its one threshold to {pamguard.THRESHOLD}. The scores in this file are mapped so that this gives each class\n"
    "its own threshold, as listed above. Set the hop to the advance above, and untick suppressed classes.",
    "koogu": "Give the folder that holds `koogu` to koogu.recognize.\n"
    "The format holds no thresholds or bands: pass threshold, frequency_extents and reject_class.",
}


def model_card_text(card: ModelCard, to: str) -> str:
    front_end = card.front_end
    rows = [["Class", "Threshold", "Band (Hz)", "Calls", "Precision", "Recall", ""]]
    for one in card.classes:
        measured = one.calibration
        shares = (measured.precision, measured.recall) if measured else (None, None)
        calls = str(card.provenance.get("calls", {}).get(one.name, ""))
        row = [" ".join(one.name.split()), one.shown_threshold, f"{one.low_hz:.0f}-{one.high_hz:.0f}", calls]
        row += ["" if share is None else f"{share:.2f}" for share in shares]
        rows.append([*row, "suppressed" if one.suppress else measured.evidence if measured else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    sections = {
        "Settings": f"Network: {card.network}. All filtering and scaling happen inside the model.\n"
        f"Audio at {front_end.sample_rate} Hz, in segments of {front_end.segment_s:.4g} s "
        f"that advance by {front_end.advance_s:.4g} s.",
        "Classes": "\n".join(table),
        "Training data": _training_data(card),
        "Performance": "Precision and recall were measured on the audio that set each threshold, so they lean high.\n"
        "An uncalibrated class had too few calls in fully annotated field audio, so its precision is unknown.\n"
        "Check detections before you rely on them.",
        "Installing": _INSTALLING[to],
    }
    body = "".join(f"\n{title}\n{'-' * len(title)}\n{text}\n" for title, text in sections.items())
    return f"A call detector exported by raven-katydid\n{body}"


def _training_data(card: ModelCard) -> str:
    if "recordings" not in card.provenance:
        return "Not known: the model was trained by another program."
    recordings = card.provenance["recordings"]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(one["source"] for one in recordings).items())
    held_out = sum(one["held_out"] for one in recordings)
    trained = card.provenance["created"][:10]
    return f"{counted(len(recordings), 'recording')} ({kinds}), {held_out} of them held out. Trained {trained}."
