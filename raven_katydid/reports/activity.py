"""The pictures of activity.html."""

from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from typing import cast

import numpy as np
import pandas as pd
from astral import Observer, moon, sun
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from raven_katydid.ecology.activity import pooled, with_short_gaps
from raven_katydid.reports.pictures import figure_url, in_any_script, literal, redrawn_urls
from raven_katydid.wording import counted

_LONGEST_COUNTED_S = 1
"""Classes whose calls last longer on average are drawn by their calling time, as a chorus is one detection."""
_LEAST_RANGE_C = 1
_MOST_SITE_LINES = 8
_LONGEST_GAP_NIGHTS = 5
_MOST_DATES = 8
_WIDEST_LABELS = (0, 0.002)
"""The range of a scale while it is laid out, which leaves room for any other."""


@dataclass(frozen=True)
class Pictures:
    effort: str
    classes: dict[str, str]
    has_breaks: bool


def activity_pictures(hourly: pd.DataFrame, location: tuple[float, float] | None, zone: tzinfo) -> Pictures:
    nights = night_columns(pd.DatetimeIndex(hourly.night.unique()).sort_values())
    drawn = ClassPictures(nights, sorted(hourly.site.unique()), Sky.over(nights, *location, zone) if location else None)
    classes = {str(name): drawn.of(rows) for name, rows in hourly.groupby("class") if rows.detections.any()}
    return Pictures(effort_picture(hourly, nights), classes, bool(len(_breaks(nights))))


def night_columns(nights: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The nights to draw. A long gap shrinks to the one empty night with which it begins."""
    shown = with_short_gaps(nights, _LONGEST_GAP_NIGHTS)
    return shown.union(shown[_breaks(shown)] + timedelta(1))


def _breaks(nights: pd.DatetimeIndex) -> NDArray[np.intp]:
    """The columns after which nights are left out."""
    return np.flatnonzero(np.diff(nights.to_numpy()) > np.timedelta64(1, "D"))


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

        def of_night(day: date) -> tuple[float, float, float]:
            lit = (1 - np.cos(2 * np.pi * moon.phase(day + timedelta(1)) / 28)) / 2
            return hours(sun.sunset, day), hours(sun.sunrise, day + timedelta(1)), lit

        values = np.array([of_night(night.date()) for night in nights])
        values[_breaks(nights)] = np.nan
        return cls(*values.T.tolist())


def effort_picture(activity: pd.DataFrame, nights: pd.DatetimeIndex) -> str:
    minutes = activity.groupby(["site", "night", "hour"]).recorded_s.max().groupby(["site", "night"]).sum() / 60
    grid = minutes.unstack("night").reindex(columns=nights)
    figure = Figure(figsize=(10, 1.2 + 0.25 * len(grid)), layout="constrained")
    axes = figure.add_subplot()
    _heat_map(axes, nights, len(grid), "Minutes", "Blues").set(data=grid, clim=(0, _top(grid)))
    axes.set_yticks(np.arange(len(grid)) + 0.5, grid.index, parse_math=False)
    return figure_url(figure)


class ClassPictures:
    """For one class at a time: hour of night by date, its mean over the season, and each night's mean.

    Making axes and laying them out takes far longer than drawing them, so all classes share one figure.
    """

    def __init__(self, nights: pd.DatetimeIndex, sites: list[str], sky: Sky | None) -> None:
        self._nights, self._sites = nights, sites
        self._figure = Figure(figsize=(10, 5.4), layout="constrained")
        panels = self._figure.subplots(2, 2, width_ratios=[4, 1], height_ratios=[2, 1])
        (by_night, self._hours), (self._season, key) = panels
        self._map = _heat_map(by_night, nights, 24, "Unit", "viridis")
        by_night.set_yticks(np.arange(0, 25, 3), [f"{(tick + 12) % 24:02}:00" for tick in range(0, 25, 3)])

        self._bars = self._hours.barh(np.arange(24) + 0.5, 0, 0.9, color="#3c8d5a")
        self._hours.sharey(by_night)
        self._hours.tick_params(labelleft=False)
        self._hours.set_xlabel("All nights")

        self._season.sharex(by_night)
        self._season.set(ylabel="Unit", ylim=_WIDEST_LABELS)
        is_few, blank = len(sites) <= _MOST_SITE_LINES, np.zeros((len(nights), len(sites)))
        self._lines = self._season.plot(blank, marker=".", lw=1, color=None if is_few else "0.75")
        self._lines += self._season.plot(blank[:, 0], "k_-", lw=2)
        _mark_nights(self._season, nights)
        names = [*map(literal, sites), "All sites"] if is_few else ["Each site", "All sites"]
        lines = self._lines[-len(names) :]
        if sky:
            by_night.plot(np.column_stack([sky.sunset, sky.sunrise]), "_-", color="#ff7f2a", lw=1.5, scalex=False)
            moon_axes = self._season.twinx()
            lines += moon_axes.plot(sky.moon, ".:", color="0.4", ms=2, scalex=False)
            moon_axes.set(ylim=(0, 1.05), yticks=[0, 1], yticklabels=["new", "full"])
            names.append("Moon")
        key.axis("off")
        legend = key.legend(lines, names, loc="center left", fontsize=8, frameon=False)
        _fix_layout(self._figure)
        self._url = redrawn_urls(self._figure, [by_night.xaxis, by_night.yaxis, self._season.xaxis, legend])

    def of(self, activity: pd.DataFrame) -> str:
        is_counted = activity.calling_s.sum() <= _LONGEST_COUNTED_S * activity.detections.sum()

        def rate(*by: str) -> pd.Series:
            return pooled(activity, list(by))["detections_per_hour" if is_counted else "calling_s_per_hour"]

        unit = "Calls per hour" if is_counted else "Calling, s per hour"
        self._season.set_ylabel(unit)
        cast(Colorbar, self._map.colorbar).set_label(f"{unit} recorded")
        from_noon = (np.arange(24) + 12) % 24
        grid = rate("hour", "night").unstack("night").reindex(index=from_noon, columns=self._nights)
        self._map.set(data=grid, clim=(0, _top(grid)))
        hours = rate("hour").reindex(from_noon, fill_value=0)
        for bar, width in zip(self._bars, hours, strict=True):
            bar.set_width(width)
        self._hours.set_xlim(0, 1.05 * _top(hours))
        by_site = rate("night", "site").unstack("site").reindex(index=self._nights, columns=self._sites)
        for line, values in zip(self._lines, [*by_site.to_numpy().T, rate("night").reindex(self._nights)], strict=True):
            line.set_ydata(values)
        self._season.set_ylim(0, 1.05 * _top(by_site))
        return self._url()


def pulse_rate_pictures(rates: pd.DataFrame) -> dict[str, str]:
    """For each class, a dot for each recording, and the straight line that fits them."""
    figure, pictures = Figure(figsize=(4.6, 3.2)), {}
    axes = figure.add_axes((0.15, 0.15, 0.82, 0.76))
    for name, rows in rates.groupby("label"):
        axes.clear()
        warmth, rate = rows.temperature_c.to_numpy(), rows.pulse_rate_hz.to_numpy()
        axes.plot(warmth, rate, ".", color="#3c8d5a", alpha=max(0.1, min(1, 10 / len(rows) ** 0.5)))
        axes.set(xlabel="Recorder's temperature, °C", ylabel="Pulses per second")
        title = counted(len(rows), "recording")
        if len(rows) > 2 and np.ptp(warmth) >= _LEAST_RANGE_C:
            line, ends = np.polyfit(warmth, rate, 1), [warmth.min(), warmth.max()]
            axes.plot(ends, np.polyval(line, ends), "k-", lw=1.2)
            title += f", {line[0]:+.2f} pulses per second for each °C"
        axes.set_title(title, fontsize=9)
        pictures[str(name)] = figure_url(figure)
    return pictures


def _fix_layout(figure: Figure) -> None:
    with in_any_script(figure):
        figure.draw_without_rendering()
    figure.set_layout_engine(None)
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            x, y = (axis.label.get_transform() - axes.transAxes).transform(axis.label.get_position())
            axis.set_label_coords(x, y)


def _top(values: pd.DataFrame | pd.Series) -> float:
    return max(float(np.nanmax(values)), 1e-9)


def _heat_map(axes: Axes, nights: pd.DatetimeIndex, height: int, unit: str, colours: str) -> AxesImage:
    palette = colormaps[colours].with_extremes(bad="0.85")
    extent = (-0.5, len(nights) - 0.5, height, 0)
    drawn = axes.imshow([_WIDEST_LABELS], palette, aspect="auto", extent=extent, interpolation="nearest")
    _mark_nights(axes, nights)
    axes.figure.colorbar(drawn, ax=axes, label=unit, pad=0.01)
    return drawn


def _mark_nights(axes: Axes, nights: pd.DatetimeIndex) -> None:
    """Dates go to the first night of each survey, and then to others where there is room."""
    breaks, room = _breaks(nights), len(nights) / _MOST_DATES
    ticks: list[int] = []
    for column in (0, *(breaks + 1), *range(len(nights))):
        if column not in breaks and all(abs(column - tick) >= room for tick in ticks):
            ticks.append(column)
    axes.set_xticks(ticks, [f"{night.day} {night:%b}\n{night.year}" for night in nights[ticks]])
    axes.vlines(breaks, 0, 1, "0.35", "--", lw=0.8, transform=axes.get_xaxis_transform())
    axes.set_xlim(-0.5, len(nights) - 0.5)
