"""Small inputs, and ways to run the command."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile
from click.testing import CliRunner

import raven_katydid
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.cli import main
from raven_katydid.project.settings import AudioSettings

ROOT = Path(__file__).parent.parent
USUAL = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def run_python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def can_link():
    """Windows lets only some users make links, and Wine only pretends to."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to(__file__)
        return Path(folder, "link").exists()
    return False


def front_end(sample_rate=96_000, low_hz=6_800, high_hz=47_400, per_segment=False):
    return FrontEnd.design(
        AudioSettings(sample_rate=sample_rate, low_hz=low_hz, high_hz=high_hz), per_segment=per_segment
    )


def write(path, text, encoding="utf-8"):
    """`|` stands for a tab."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.replace("|", "\t").encode(encoding))
    return path


def write_table(path, calls, low_hz=3000, high_hz=5000):
    """`calls` are (begin, end, label)."""
    rows = [f"{n}|Spectrogram 1|1|{b}|{e}|{low_hz}|{high_hz}|{label}\n" for n, (b, e, label) in enumerate(calls, 1)]
    return write(path, f"{USUAL}|Species\n" + "".join(rows))


def write_audio(path, samples, sample_rate=16_000, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, sample_rate, subtype)
    return path


def tones(duration_s, calls=(), sample_rate=16_000, pitch_hz=4000, seed=0):
    """Faint noise, with a tone during each (begin, end, ...)."""
    time_s = np.arange(round(duration_s * sample_rate)) / sample_rate
    samples = np.random.default_rng(seed).normal(0, 1e-3, len(time_s))
    for begin_s, end_s, *_ in calls:
        samples += 0.3 * np.sin(2 * np.pi * pitch_hz * time_s) * ((time_s >= begin_s) & (time_s < end_s))
    return samples


def annotated(path, calls, duration_s=6, sample_rate=16_000):
    """A recording unlike any other, with its table beside it."""
    seed = list(str(path).encode())
    write_table(path.with_suffix(".Table.1.selections.txt"), calls)
    return write_audio(path, tones(duration_s, calls, sample_rate, seed=seed), sample_rate)


def append_settings(project, text):
    """The file ends in its [training] table."""
    path = project / "project.toml"
    path.write_text(path.read_text("utf-8") + text + "\n", "utf-8")


def edit_settings(project, old, new):
    path = project / "project.toml"
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def untrained_model(folder, network, front_end, class_count=4, **options):
    """Random weights, with batch norm settled on noise and tones so that scores follow the input."""
    import keras

    from model_bundle.verifying import probe_segments
    from raven_katydid.conversion.saving import write_model
    from raven_katydid.model.card import ModelCard, ModelClass
    from raven_katydid.networks.assembly import build_network
    from raven_katydid.networks.spectrogram import Spectrogram

    keras.utils.set_random_seed(0)
    model = build_network(network, front_end, class_count, **options)
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            if network == "mobilenet":  # fifty random layers are chaotic, unless they keep to ReLU6's straight part
                layer.beta.assign(layer.beta + 1)
                layer.gamma.assign(layer.gamma / 2)
    model(Spectrogram(front_end)(probe_segments(front_end.segment)), training=True)
    classes = [ModelClass(name=f"c{n}", low_hz=8000, high_hz=12_000, duration_s=0.3) for n in range(class_count)]
    write_model(model, ModelCard(network=network, front_end=front_end, classes=classes), folder)
    return folder


def small_model(folder):
    """Needs no training, and no time. At 8 kHz its two classes come and go with the tones of `recording`."""
    shutil.copytree(ROOT / "tests/stored/model-format-2", folder)
    shutil.copy(ROOT / "tests/stored/results-format-1/scores/model.json", folder)
    return folder


def recording(path, number, duration_s=4):
    """At 8 kHz. Each number gives other noise, with tones at other times."""
    begins_s = np.random.default_rng(number).uniform(0.5, duration_s - 1, 2)
    return write_audio(path, tones(duration_s, [(at, at + 0.3) for at in begins_s], 8000, 2000, seed=number), 8000)


def with_chunk(path, name, content):
    """Append a chunk to a WAV file, as recorders do."""
    whole = path.read_bytes() + name + len(content).to_bytes(4, "little") + content + b"\0" * (len(content) % 2)
    path.write_bytes(whole[:4] + (len(whole) - 8).to_bytes(4, "little") + whole[8:])
    return path


def files_in(folder):
    """What people see of a results folder."""
    files = [path for path in Path(folder).rglob("[!.]*.*") if "journal" not in path.parts and path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def edit(path, old, new, encoding="utf-8"):
    text = Path(path).read_text("utf-8-sig")
    assert old in text
    Path(path).write_bytes(text.replace(old, new).encode(encoding))


def occupancy(results, **options):
    """As {(class, site): "10-"}, with - for NA."""
    with tempfile.TemporaryDirectory() as out:
        table = raven_katydid.activity(results, out=out, **options).occupancy.set_index(["class", "site"])
    return {key: "".join(row.astype(object).fillna("-").map(str)) for key, row in table.iterrows()}
