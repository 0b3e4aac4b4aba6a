"""Opening a bundle of any of the three formats."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from model_bundle import koogu, pamguard, raven
from model_bundle.description import BundleError, Description

GRAPH_FILE = "saved_model.pb"


@dataclass(frozen=True)
class Bundle:
    format: str
    """"raven", "pamguard" or "koogu"."""
    folder: Path
    """Holds the SavedModel."""
    description: Description


def is_bundle(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".kgu"
    return any((path / name).exists() for name in (GRAPH_FILE, koogu.FOLDER, raven.CONFIG_FILE))


def graph_files(folder: Path) -> list[str]:
    """The SavedModel's own, without what any format adds to it."""
    return [GRAPH_FILE, *(f"variables/{path.name}" for path in folder.glob("variables/*") if path.is_file())]


@contextmanager
def open_bundle(path: Path) -> Iterator[Bundle]:
    """A .kgu is unpacked for as long as the block lasts."""
    if not path.exists():
        raise BundleError(f"{path}: does not exist.")
    with ExitStack() as stack:
        folder = path
        if path.is_file():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kgu-")))
            pamguard.unpack(path, folder)
        try:
            yield _read(folder, is_zip=path.is_file())
        except BundleError as error:  # name the user's file rather than its unpacked copy
            raise BundleError(str(error).replace(str(folder), str(path))) from error


def _read(folder: Path, *, is_zip: bool) -> Bundle:
    if is_zip or (folder / pamguard.CONFIG_FILE).exists():
        bundle = Bundle("pamguard", folder, pamguard.read(folder))
    elif (folder / koogu.FOLDER).is_dir() and not (folder / raven.CONFIG_FILE).exists():
        bundle = Bundle("koogu", folder / koogu.FOLDER, koogu.read(folder / koogu.FOLDER))
    elif (folder / koogu.CLASSES_FILE).exists() and not (folder / raven.CONFIG_FILE).exists():
        bundle = Bundle("koogu", folder, koogu.read(folder))
    else:
        bundle = Bundle("raven", folder, raven.read(folder))
    if not (bundle.folder / GRAPH_FILE).is_file():
        raise BundleError(f"{bundle.folder / GRAPH_FILE}: is missing.")
    if not (bundle.folder / "variables").is_dir():
        raise BundleError(
            f"{bundle.folder / 'variables'}: is missing. A SavedModel needs it even when it is nearly empty."
        )
    _check_values(bundle)
    return bundle


def _check_values(bundle: Bundle) -> None:
    said = bundle.description
    if not said.classes:
        raise BundleError(f"{bundle.folder}: lists no classes.")
    if min(said.sample_rate, *(1 if length is None else length for length in (said.samples, said.advance))) <= 0:
        raise BundleError(f"{bundle.folder}: its sample rate, segment length or advance is not positive.")
    if design := said.filter:
        edges = [0, *design.cutoff_hz, said.sample_rate / 2]
        expected = {"lowpass": 1, "highpass": 1, "bandpass": 2, "bandstop": 2}.get(design.kind)
        if len(design.cutoff_hz) != expected or edges != sorted(set(edges)) or not 1 <= design.order <= 64:
            raise BundleError(f"{bundle.folder}: its filter cannot be made at {said.sample_rate} Hz ({design}).")
