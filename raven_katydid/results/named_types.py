"""To name one of `discover`'s types is to say what its typical sounds are, though none of them has a verdict."""

from pathlib import Path

import numpy as np

from raven_katydid.annotations.class_names import read_class_names
from raven_katydid.annotations.frame import Columns, concatenate, rows_by_value, take
from raven_katydid.annotations.verdict_words import CONFIRMED, UNSURE
from raven_katydid.results.plan import Plan
from raven_katydid.results.reading import read_unrenamed
from raven_katydid.results.selections import as_selections
from raven_katydid.results.verdicts import place

DISCOVER = "discover"


def typical_of_named_types(folder: Path, most: int) -> Columns:
    """Unreviewed sounds as Raven shows them, at most so many of each type. Other folders and files have none.

    They are of a type's more typical half, and more typical than any of its sounds that the user has rejected.
    """
    renames = read_class_names(folder)
    plan = Plan.load(folder) if renames else None
    if not (plan and plan.model.startswith(f"{DISCOVER}-")):
        return concatenate([])
    stored = read_unrenamed(folder)
    results, type_of = stored.renamed(renames), stored.detection_columns
    found, types = results.detection_columns, dict(zip(type_of["id"], type_of["label"], strict=True))
    verdict, chosen = place(results.verdict_columns, found).verdict, [np.arange(0)]
    for name, rows in rows_by_value(np.array([types[one] for one in found["id"]], object)).items():
        if name in renames and renames[name] not in plan.classes:  # merging alone names nothing
            rows = rows[np.argsort(-found["score"][rows], kind="stable")][: (len(rows) + 1) // 2]
            rows = rows[np.logical_and.accumulate(np.isin(verdict[rows], ["", CONFIRMED, UNSURE]))]
            chosen.append(rows[verdict[rows] == ""][:most])
    return take(as_selections(results, {}), np.concatenate(chosen))
