"""The assets that Koogu keeps inside its SavedModel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from model_bundle.description import BundleClass, BundleError, Butterworth, Description, read_json, write_json

FOLDER = "koogu"
WAVEFORMS, SPECTROGRAMS = "with_transformation", "basic"
CLASSES_FILE = "assets/classes_list.json"
_AUDIO_FILE, _SPECTROGRAM_FILE = "assets/audio_settings.json", "assets/spec_settings.json"


def write(description: Description, folder: Path) -> None:
    """For a graph that filters and normalises by itself."""
    assert description.samples and description.advance
    audio_settings = {
        "desired_fs": description.sample_rate,
        "clip_length": description.samples / description.sample_rate,
        "clip_advance": description.advance / description.sample_rate,
        "filterspec": None,
        "normalize_clips": False,
    }
    write_assets(folder, [bundle_class.name for bundle_class in description.classes], audio_settings)


def write_assets(
    folder: Path,
    names: Sequence[str],
    audio_settings: Mapping[str, Any],
    spec_settings: Mapping[str, Any] | None = None,
) -> None:
    (folder / "assets").mkdir(exist_ok=True)
    write_json(folder / CLASSES_FILE, list(names))
    write_json(folder / _AUDIO_FILE, audio_settings)
    if spec_settings is not None:
        write_json(folder / _SPECTROGRAM_FILE, spec_settings)


def read(folder: Path) -> Description:
    names, audio = read_json(folder / CLASSES_FILE), read_json(folder / _AUDIO_FILE)
    spectrogram = read_json(folder / _SPECTROGRAM_FILE) if (folder / _SPECTROGRAM_FILE).exists() else {}
    try:
        rate = round(audio["desired_fs"])
        low_hz, high_hz = spectrogram.get("bandwidth_clip") or (0, None)
        return Description(
            text="A Koogu model",
            sample_rate=rate,
            samples=round(audio["clip_length"] * rate),
            advance=round(audio["clip_advance"] * rate),
            classes=tuple(BundleClass(str(name), low_hz=low_hz, high_hz=high_hz) for name in names),
            signature=None,
            filter=read_filterspec(audio.get("filterspec")),
            normalise=bool(audio.get("normalize_clips", True)),
        )
    except KeyError as error:
        raise BundleError(f"{folder / _AUDIO_FILE}: lacks the field {error}.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise BundleError(f"{folder / 'assets'}: is not laid out as Koogu expects ({error}).") from error


def read_filterspec(filterspec: Sequence[Any] | None) -> Butterworth | None:
    if filterspec is None:
        return None
    order, cutoff_hz, kind = filterspec
    cutoffs = cutoff_hz if isinstance(cutoff_hz, Sequence) else [cutoff_hz]
    return Butterworth(int(order), tuple(map(float, cutoffs)), str(kind))
