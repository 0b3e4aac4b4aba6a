"""The files that Raven Pro's Learning Detector reads beside a SavedModel."""

import csv
import re
from pathlib import Path

from model_bundle.description import BundleClass, BundleError, Description, read_json, safe_keys, write_json

CONFIG_FILE = "model_config.json"
SPEC_VERSION = 1


def write(description: Description, folder: Path) -> None:
    keys = safe_keys([bundle_class.name for bundle_class in description.classes])
    model_input = {
        "inputName": "inputs",
        "sampleRate": description.sample_rate,
        "inputConfig": ["batch", "samples"],
    }
    signature = {
        "signatureName": description.signature,
        "modelInputs": [model_input],
        "modelOutputs": [{"outputName": "scores", "outputType": "SCORES"}],
        "semanticKeys": [],
    }
    config = {
        "specVersion": SPEC_VERSION,
        "modelDescription": description.text,
        "modelTypeConfig": {"modelType": "RECOGNITION"},
        "globalSemanticKeys": keys,
        "signatures": [signature],
    }
    write_json(folder / CONFIG_FILE, config)

    limits, labels = [], []
    for key, one in zip(keys, description.classes, strict=True):
        high_hz = description.sample_rate / 2 if one.high_hz is None else one.high_hz
        limits.append(f"{key},{one.threshold:.4g},{one.low_hz:.0f},{high_hz:.0f},{str(one.suppress).upper()}\n")
        labels.append(f"{key},{_display_name(one.name) or key}\n")
    for name, lines in (("classes", limits), ("labels", labels)):
        (folder / name).mkdir()
        (folder / name / f"{name}.csv").write_bytes("".join(lines).encode())


def _display_name(name: str) -> str:
    # How Raven parses CSV is not known, so nothing may need quoting, nor open like a formula.
    return " ".join(re.sub(r"[,\"']", " ", name).split()).lstrip("=+-@ ")


def read(folder: Path) -> Description:
    path = folder / CONFIG_FILE
    config = read_json(path)
    try:
        if config["specVersion"] > SPEC_VERSION:
            raise BundleError(f"{path}: has the newer specVersion {config['specVersion']}; only 1 is known.")
        signature = next(
            (one for one in config["signatures"] if one["modelOutputs"][0]["outputType"] == "SCORES"), None
        )
        if signature is None:
            raise BundleError(f"{path}: no signature has the outputType SCORES.")
        keys = [str(key) for key in signature.get("semanticKeys") or config["globalSemanticKeys"]]
        model_input = signature["modelInputs"][0]
        return Description(
            text=str(config.get("modelDescription", "")),
            sample_rate=round(float(model_input["sampleRate"])),
            samples=None,
            classes=_read_classes(folder, keys),
            signature=signature["signatureName"],
            input_name=model_input["inputName"],
            output_name=signature["modelOutputs"][0]["outputName"],
        )
    except KeyError as error:
        raise BundleError(f"{path}: lacks the field {error}.") from error
    except (TypeError, IndexError, ValueError, AttributeError) as error:
        raise BundleError(f"{path}: is not laid out as Raven expects ({error}).") from error


def _read_classes(folder: Path, keys: list[str]) -> tuple[BundleClass, ...]:
    (limits_path, limits), (_, labels) = (_read_rows(folder / name, keys) for name in ("classes", "labels"))
    classes = []
    for key in keys:
        try:
            threshold, low_hz, high_hz = map(float, limits[key][:3])
            suppress = {"true": True, "false": False}[limits[key][3].strip().lower()]
        except (ValueError, IndexError, KeyError) as error:
            expected = "key, threshold, low Hz, high Hz, TRUE or FALSE"
            raise BundleError(f'{limits_path}: the row of "{key}" is not {expected}.') from error
        if not 0 <= threshold <= 1:
            raise BundleError(f'{limits_path}: the threshold of "{key}" is not between 0 and 1.')
        classes.append(BundleClass(",".join(labels[key]).strip() or key, threshold, low_hz, high_hz, suppress))
    return tuple(classes)


def _read_rows(folder: Path, keys: list[str]) -> tuple[Path, dict[str, list[str]]]:
    """The first CSV in the folder that lists every class. Others may be subsets for the user to choose from."""
    paths = sorted(path for path in folder.glob("*.csv") if not path.name.startswith("."))
    if not paths:
        raise BundleError(f"{folder}: is missing or holds no .csv file.")
    for path in paths:
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        rows = {row[0].strip(): row[1:] for row in csv.reader(lines) if any(row)}
        if rows.keys() == set(keys):
            return path, rows
    odd = sorted(rows.keys() ^ set(keys))[0]
    raise BundleError(
        f'{path}: lists {len(rows)} classes and {CONFIG_FILE} {len(keys)}; "{odd}" is in only one of them.'
    )
