"""Which class was present at which site on which night. What was not listened for is missing, and never 0."""

from collections.abc import Sequence

import pandas as pd

from raven_katydid.ecology.activity import pooled, with_short_gaps

_LONGEST_GAP_NIGHTS = 30


def occupancy(
    activity: pd.DataFrame,
    classes: Sequence[str],
    sites: Sequence[str],
    nights: pd.DatetimeIndex,
    *,
    min_detections: int,
    min_calling_s: float,
) -> pd.DataFrame:
    """A row for each class and site, and a column for each night but those of long breaks between surveys."""
    nightly = pooled(activity, ["class", "site", "night"])
    present = ((nightly.detections >= min_detections) & (nightly.calling_s >= min_calling_s)).astype("Int64")
    rows = pd.MultiIndex.from_product([classes, sites], names=["class", "site"])
    columns = with_short_gaps(nights, _LONGEST_GAP_NIGHTS)
    table = present.unstack("night").reindex(index=rows, columns=columns).astype("Int64")
    return table.set_axis(columns.strftime("%Y-%m-%d"), axis=1).reset_index()
