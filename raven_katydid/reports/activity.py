"""The pictures of activity.html."""

from dataclasses import dataclass
from datetime import date, timedelta, tzinfo

import numpy as np
import pandas as pd
from astral import Observer, moon, sun
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from raven_katydid.evaluation.activity import pooled
from raven_katydid.reports.pictures import figure_url

_RATE = "Calling, s per hour recorded"
_MOST_SITE_LINES = 8


@dataclass(frozen=True)
class Sky:
    """For each night: sunset and sunrise in hours from noon, NaN where there is none, and the moon's lit share."""

    sunset: list[float]
    sunrise: list[float]
    moon: list[float]

    @classmethod
    def over(cls, nights: pd.DatetimeIndex, latitude: float, longitude: float, zone: tzinfo) -> "Sky":
        def hours(event: object, day: date) -> float:
            try:
                time = event(Observer(latitude, longitude), day, zone)  # type: ignore[operator]
            except ValueError:  # polar day or night
                return np.nan
            return float((time.hour + time.minute / 60 - 12) % 24)

        days = [night.date() for night in nights]
        lit = [(1 - np.cos(2 * np.pi * moon.phase(day + timedelta(1)) / 28)) / 2 for day in days]
        return cls(
            [hours(sun.sunset, day) for day in days], [hours(sun.sunrise, day + timedelta(1)) for day in days], lit
        )


def effort_picture(activity: pd.DataFrame, nights: pd.DatetimeIndex) -> str:
    minutes = activity.groupby(["site", "night", "hour"]).recorded_s.max().groupby(["site", "night"]).sum() / 60
    grid = minutes.unstack("night").reindex(columns=nights)
    figure = Figure(figsize=(10, 1.2 + 0.25 * len(grid)), layout="constrained")
    axes = figure.add_subplot()
    _heat_map(axes, grid.to_numpy(float), nights, len(grid), "Minutes", "Blues")
    axes.set_yticks(np.arange(len(grid)) + 0.5, grid.index, parse_math=False)
    return figure_url(figure)


def class_picture(activity: pd.DataFrame, nights: pd.DatetimeIndex, sky: Sky | None) -> str:
    """One class: hour of night by date, its mean over the season, and each night's mean."""
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    panels = figure.subplot_mosaic([["map", "hours"], ["season", "legend"]], width_ratios=[4, 1], height_ratios=[2, 1])
    from_noon = (np.arange(24) + 12) % 24
    grid = (
        pooled(activity, ["hour", "night"]).calling_s_per_hour.unstack("night").reindex(index=from_noon, columns=nights)
    )
    _heat_map(panels["map"], grid.to_numpy(float), nights, 24, _RATE, "viridis")
    ticks = np.arange(0, 25, 3)
    panels["map"].set_yticks(ticks, [f"{(tick + 12) % 24:02}:00" for tick in ticks])

    hours = panels["hours"]
    hours.barh(
        np.arange(24) + 0.5, pooled(activity, ["hour"]).calling_s_per_hour.reindex(from_noon), 0.9, color="#3c8d5a"
    )
    hours.sharey(panels["map"])
    hours.tick_params(labelleft=False)
    hours.set_xlabel("All nights, s per hour")

    season = panels["season"]
    season.sharex(panels["map"])
    by_site = pooled(activity, ["night", "site"]).calling_s_per_hour.unstack("site").reindex(nights)
    is_few = by_site.shape[1] <= _MOST_SITE_LINES
    lines = season.plot(nights, by_site.to_numpy(float), marker=".", lw=1, color=None if is_few else "0.75")
    names = list(by_site.columns) if is_few else ["Each site"]
    lines = [
        *lines[: len(names)],
        *season.plot(nights, pooled(activity, ["night"]).calling_s_per_hour.reindex(nights), "k", lw=2),
    ]
    names.append("All sites")
    season.set_ylabel("s per hour")
    season.set_ylim(bottom=0)
    if sky:
        panels["map"].plot(nights, sky.sunset, nights, sky.sunrise, color="#ff7f2a", lw=1.5)
        moon_axes = season.twinx()
        lines += moon_axes.plot(nights, sky.moon, ":", color="0.4")
        moon_axes.set(ylim=(0, 1.05), yticks=[0, 1], yticklabels=["new", "full"])
        names.append("Moon")
    panels["legend"].axis("off")
    for text in panels["legend"].legend(lines, names, loc="center left", fontsize=8, frameon=False).get_texts():
        text.set_parse_math(False)
    return figure_url(figure)


def _heat_map(axes: Axes, grid: np.ndarray, nights: pd.DatetimeIndex, height: int, unit: str, colours: str) -> None:
    first, last = dates.date2num([nights[0], nights[-1]])
    palette = colormaps[colours].with_extremes(bad="0.85")
    top = max(float(np.nanmax(grid)), 1e-9)
    drawn = axes.imshow(
        grid,
        palette,
        aspect="auto",
        extent=(first - 0.5, last + 0.5, height, 0),
        vmin=0,
        vmax=top,
        interpolation="nearest",
    )
    locator = dates.AutoDateLocator() if len(nights) > 7 else dates.DayLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    axes.figure.colorbar(drawn, ax=axes, label=unit, pad=0.01)
