"""Which species a real recording holds: the default recipe beside logistic regression on BirdNET's embeddings.

python benchmarks/clips.py DATA WORK --only folds

Finished models are kept in WORK, and shared with accuracy.py. The probe is run with four settings, and its best counts.
"""

import shutil
from itertools import product

import birdnet
import numpy as np
from accuracy import SEEDS, field_events, project, run
from boxes import show
from common import arguments, ours
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from raven_katydid import read_annotations
from raven_katydid.detection.scanning import score_recording
from raven_katydid.model.kinds import open_model

FOLDS = 5
PROBES = list(product((np.mean, np.max), (100, 1)))
"""How a recording's embeddings are pooled, and the strength of the penalty."""


def clips_in(folder):
    return sorted(folder.rglob("*.flac"))


def truth(folder, names):
    calls = read_annotations(folder)
    held = set(zip(calls.file, calls.label, strict=True))
    return np.array([[(clip.stem, name) in held for name in names] for clip in clips_in(folder)])


def mean_precision(is_held, scores):
    return average_precision_score(is_held[:, is_held.any(axis=0)], scores[:, is_held.any(axis=0)])


def best_scores(folder, clips, names):
    """Each class's best segment in each clip."""
    model = open_model(folder)
    columns = [model.card.class_names.index(name) for name in names]
    return np.array([score_recording(clip, model).values.max(axis=(0, 1))[columns] for clip in clips])


def probed(known, labels, clips):
    """The scores of each of PROBES."""
    for pool, penalty in PROBES:
        taught, asked = ([pool(birdnet.embeddings(clip), axis=0) for clip in some] for some in (known, clips))
        probe = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(alpha=penalty, max_iter=1000)))
        yield probe.fit(taught, labels).predict_proba(asked)


def counted_events(data, work):
    folder, validation, counted = field_events(data, work)
    return folder, validation, sorted(counted - {"Unknown"})


def validation(data, work, seeds):
    (folder, clips, names), train = counted_events(data, work), data / "nips4bplus/train"
    is_held = truth(clips, names)
    scores = [best_scores(one / "model", clips_in(clips), names) for one in run(folder, clips, "default", seeds=seeds)]
    show("nips4bplus, validation", ours=[mean_precision(is_held, one) for one in scores])
    if birdnet.IS_INSTALLED:
        scores = probed(clips_in(train), truth(train, names), clips_in(clips))
        print(f"  BirdNET {max(mean_precision(is_held, one) for one in scores):.3f}")


def folds(data, work, seeds):
    """Over the training clips, with one seed a fold. The scores of all folds are ranked together."""
    names, train = counted_events(data, work)[2], data / "nips4bplus/train"
    clips, is_held = np.array(clips_in(train)), truth(train, names)
    fold_of = np.random.default_rng(0).permutation(len(clips)) % FOLDS
    scores = np.zeros((1 + len(PROBES), *is_held.shape))
    for fold in range(FOLDS):
        folder, is_left_out = work / f"B-fold-{fold}", fold_of == fold
        if not (folder / "model").exists():
            stems = {clip.stem for clip in clips[is_left_out]}
            left_out = shutil.ignore_patterns(*(f"{stem}.*" for stem in stems))
            audio = shutil.copytree(train, work / f"B-fold-{fold}-audio", ignore=left_out, dirs_exist_ok=True)
            project(folder, "--field", audio, "--fully-annotated", classes='ignore = ["Unknown"]')
            ours("train", folder, "--seed", fold)
        scores[0, is_left_out] = best_scores(folder / "model", clips[is_left_out], names)
        if birdnet.IS_INSTALLED:
            scores[1:, is_left_out] = list(probed(clips[~is_left_out], is_held[~is_left_out], clips[is_left_out]))
    print(f"nips4bplus, {FOLDS} folds: ours {mean_precision(is_held, scores[0]):.3f}")
    if birdnet.IS_INSTALLED:
        print(f"  BirdNET {max(mean_precision(is_held, one) for one in scores[1:]):.3f}")


def insects(data, work, seeds):
    """BirdNET's side of accuracy.py's part A."""
    known, clips = (clips_in(data / "insectset32" / part) for part in ("train", "validation"))
    labels, right = (np.array([clip.parent.name for clip in some]) for some in (known, clips))
    if birdnet.IS_INSTALLED:
        named = [np.unique(labels)[one.argmax(axis=1)] for one in probed(known, labels, clips)]
        print(f"insectset32, validation: BirdNET {max(np.mean(one == right) for one in named):.3f}")


if __name__ == "__main__":
    work, parts, data, seeds = arguments(__doc__, ["validation", "folds", "insects"], needs_data=True, seeds=SEEDS)
    for part in parts:
        globals()[part](data, work, seeds)
