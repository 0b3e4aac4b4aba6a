"""Which class was present at which site on which night. What was not listened for is missing, and never 0."""

from collections.abc import Sequence

import pandas as pd

from raven_katydid.ecology.activity import pooled, with_short_gaps

_LONGEST_GAP_NIGHTS = 30


def occupancy(
    activity: pd.DataFrame,
    confirmed: pd.DataFrame,
    classes: Sequence[str],
    sites: Sequence[str],
    nights: pd.DatetimeIndex,
    *,
    min_detections: int,
    min_calling_s: float,
) -> pd.DataFrame:
    """A row for each class and site, and a column for each night but those of long breaks between surveys.

    `confirmed` is the part of `activity` that may show presence. Where only the rest would, a night is missing.
    """

    def is_enough(hourly: pd.DataFrame) -> "pd.Series[bool]":
        nightly = pooled(hourly, ["class", "site", "night"])
        return (nightly.detections >= min_detections) & (nightly.calling_s >= min_calling_s)

    is_shown = is_enough(confirmed)
    present = is_shown.astype("Int64").mask(is_enough(activity) & ~is_shown)
    rows = pd.MultiIndex.from_product([classes, sites], names=["class", "site"])
    columns = with_short_gaps(nights, _LONGEST_GAP_NIGHTS)
    table = present.unstack("night").reindex(index=rows, columns=columns).astype("Int64")
    return table.set_axis(columns.strftime("%Y-%m-%d"), axis=1).reset_index()
