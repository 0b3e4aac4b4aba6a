"""Exports every network to Raven Pro and PAMGuard, and runs each bundle in the old TensorFlows given.

python .ci/old_runtimes.py OLD_PYTHON...
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4
OFF_LENGTH_TOLERANCE = 0.01
"""For the segments, up to 3 samples short or long, that PAMGuard cuts from audio at another rate."""


def check(folder):
    """Runs in an old Python that has only TensorFlow and NumPy, and loads bundles as Java does."""
    import tensorflow as tf

    for bundle in sorted(path for path in folder.iterdir() if path.is_dir()):
        ours = np.load(bundle.with_suffix(".npz"))
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            served = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(bundle)).signature_def[
                "serving_default"
            ]
            scores, inputs = served.outputs["scores"].name, served.inputs["inputs"].name
            longer, expected = ours["segments"], ours["scores"]
            errors = [session.run(scores, {inputs: longer[:count, :-3]}) - expected[:count] for count in (1, None)]
            lengths = range(longer.shape[1] - 6, longer.shape[1] + 1) if bundle.name.endswith("pamguard") else []
            off = [np.abs(session.run(scores, {inputs: longer[:, :length]}) - expected).max() for length in lengths]
        difference = np.abs(np.concatenate(errors)).max()
        print(f"TensorFlow {tf.__version__}, {bundle.name}: within {difference:.1e}")
        if off:
            print(f"  up to 3 samples short or long: within {np.max(off):.1e}")
            if not np.max(off) <= OFF_LENGTH_TOLERANCE:
                sys.exit(f"{bundle.name} differs by more than {OFF_LENGTH_TOLERANCE} at another length")
        if not difference <= TOLERANCE:
            sys.exit(f"{bundle.name} differs by more than {TOLERANCE}")


def export_all(folder):
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from helpers import front_end, untrained_model

    import raven_katydid
    from model_bundle.pamguard import mapped
    from model_bundle.verifying import probe_segments
    from raven_katydid.audio.front_end import FrontEnd
    from raven_katydid.conversion.foreign import open_any_model
    from raven_katydid.model.card import read_card, write_card
    from raven_katydid.project.settings import AudioSettings

    thresholds = [0.2, 0.5, 0.7, 0.9]
    for network in ("stream", "quasi-densenet", "mobilenet", "crnn"):
        with tempfile.TemporaryDirectory() as scratch:
            made = front_end(per_segment=network != "stream")
            if network == "crnn":
                made = FrontEnd.for_frames(AudioSettings(sample_rate=44_100, low_hz=0, high_hz=22_050))
            model = untrained_model(Path(scratch, "model"), network, made)
            card = read_card(model)
            classes = [
                one.model_copy(update={"threshold": own}) for one, own in zip(card.classes, thresholds, strict=True)
            ]
            write_card(card.model_copy(update={"classes": tuple(classes)}), model)
            raven_katydid.export(model, to="raven", out=folder / f"{network}-raven")
            with zipfile.ZipFile(raven_katydid.export(model, to="pamguard", out=Path(scratch, "a.kgu")).bundle) as kgu:
                kgu.extractall(folder / f"{network}-pamguard")
            segments, scorer = probe_segments(made.segment + 3), open_any_model(model)
            scores = np.stack([scorer.score(segment[:-3]).max(axis=0) for segment in segments])
        assert np.ptp(scores, axis=0).max() > 100 * TOLERANCE, "scores that never change would prove nothing"
        for host, served in {"raven": scores, "pamguard": mapped(scores, thresholds)}.items():
            np.savez(folder / f"{network}-{host}.npz", segments=segments, scores=served)


if __name__ == "__main__":
    if sys.argv[1] == "--check":
        check(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as bundles:
            export_all(Path(bundles))
            for python in sys.argv[1:]:
                subprocess.run([python, __file__, "--check", bundles], check=True)
