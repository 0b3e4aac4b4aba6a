"""Insects pulse faster when they are warm."""

import pandas as pd


def pulse_rates(detections: pd.DataFrame) -> pd.DataFrame:
    """For each class and recording with both, its `temperature_c` and the median `pulse_rate_hz` of its calls.

    One insect may call a thousand times in a recording, so the recording is the observation.
    """
    measured = detections.reindex(columns=["label", "recording", "temperature_c", "pulse_rate_hz"])
    measured["pulse_rate_hz"] = pd.to_numeric(measured.pulse_rate_hz, errors="coerce")
    return measured.dropna().groupby(["label", "recording"]).median().reset_index()
