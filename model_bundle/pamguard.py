"""PAMGuard's .kgu: a zip of a SavedModel and audio_repr_pg.json."""

import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from model_bundle.description import BundleClass, BundleError, Butterworth, Description, read_json, write_json

CONFIG_FILE = "audio_repr_pg.json"
VERSION = 1
MAX_UNPACKED_BYTES = 2 << 30
MAX_MEMBERS = 10_000
THRESHOLD = 0.5
"""PAMGuard has one for all classes."""
UNMAPPED = "unmapped"
"""A second signature, which gives the scores as they were before `mapped`."""
_TRANSFORMS = ["load_audio", "filter_wav", "normalize_wav"]

_FILTER_KINDS = {0: ("lowpass", ["highcut"]), 1: ("highpass", ["lowcut"]), 2: ("bandpass", ["lowcut", "highcut"])}


def mapped(scores: Any, thresholds: ArrayLike) -> Any:
    """Scores in the same order, with each class's threshold moved to `THRESHOLD`. `1 - thresholds` maps them back."""
    own = np.clip(thresholds, 1e-3, 1 - 1e-3).astype(np.float32)
    return scores * (1 - own) / (scores * (1 - own) + (1 - scores) * own)


def write(description: Description, folder: Path) -> None:
    """For a graph that filters and normalises by itself. An empty `filter_wav` would fail to load."""
    assert description.samples
    names = [bundle_class.name for bundle_class in description.classes]
    config = {
        "framework_info": {"framework": "Bespoke"},
        "model_info": {"input_shape": [-1, description.samples, 1, 1], "output_shape": [-1, len(names)]},
        "class_info": {"name_class": names, "num_class": len(names)},
        "transforms": [{"name": "load_audio", "params": {"sr": description.sample_rate}}],
        "description": description.text,
        "version_info": {"version": VERSION},
        "seg_size": {"size_ms": 1000 * description.samples / description.sample_rate},
    }
    write_json(folder / CONFIG_FILE, config)


def read(folder: Path) -> Description:
    path = folder / CONFIG_FILE
    config = read_json(path)
    try:
        if (version := float(config["version_info"]["version"])) > VERSION:
            raise BundleError(f"{path}: has the newer version {version:g}; only 1 is known.")
        transforms = _read_transforms(config["transforms"], path)
        names = config["class_info"]["name_class"]
        if config["class_info"]["num_class"] != len(names):
            raise BundleError(f"{path}: num_class is {config['class_info']['num_class']}, but it names {len(names)}.")
        rate = round(float(transforms["load_audio"]["sr"]))
        return Description(
            text=str(config.get("description", "")),
            sample_rate=rate,
            samples=round(config["seg_size"]["size_ms"] * rate / 1000),
            classes=tuple(BundleClass(str(name)) for name in names),
            signature=None,
            input_name=None,
            output_name=None,
            filter=_read_filter(transforms["filter_wav"], path) if "filter_wav" in transforms else None,
            normalise="normalize_wav" in transforms,
        )
    except KeyError as error:
        raise BundleError(f"{path}: lacks the field {error}.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise BundleError(f"{path}: is not laid out as PAMGuard expects ({error}).") from error


def _read_transforms(listed: list[dict[str, Any]], path: Path) -> dict[str, dict[str, Any]]:
    """Only what can be done here just as PAMGuard would do it."""
    transforms = {transform["name"]: transform.get("params") or {} for transform in listed}
    names = [transform["name"] for transform in listed]
    if unknown := transforms.keys() - _TRANSFORMS:
        unsupported = ", ".join(sorted(unknown))
    elif parameters := transforms.get("normalize_wav"):
        unsupported = f"normalize_wav with parameters ({', '.join(parameters)})"
    elif names != [name for name in _TRANSFORMS if name in transforms]:
        unsupported = " and then ".join(names)
    else:
        return transforms
    raise BundleError(f"{path}: needs PAMGuard to apply {unsupported}, which is not supported.")


def _read_filter(params: dict[str, Any], path: Path) -> Butterworth:
    if params["filtermethod"] != 0 or params["filtertype"] not in _FILTER_KINDS:
        raise BundleError(f"{path}: only Butterworth low-, high- and band-pass filters are supported.")
    kind, edges = _FILTER_KINDS[params["filtertype"]]
    # Writers disagree about which of the two fields holds a single cutoff, and leave the other at 0.
    cutoffs = [params.get(edge) or max(params.get("lowcut", 0), params.get("highcut", 0)) for edge in edges]
    return Butterworth(int(params["order"]), tuple(map(float, cutoffs)), kind)


def pack(folder: Path, kgu: Path) -> None:
    with zipfile.ZipFile(kgu, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            archive.write(path, path.relative_to(folder).as_posix())


def unpack(kgu: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(kgu) as archive:
            members = archive.infolist()
            # zipfile reads no more of a member than its declared size.
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise BundleError(f"{kgu}: would unpack to over 2 GB or {MAX_MEMBERS:,} files, and is refused.")
            for name in (PureWindowsPath(member.filename) for member in members):
                if name.anchor or ".." in name.parts:
                    raise BundleError(
                        f'{kgu}: holds "{name.as_posix()}", which lies outside its folder, and is refused.'
                    )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise BundleError(f"{kgu}: is truncated, or is not a zip file ({error}).") from error
