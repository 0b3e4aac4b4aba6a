"""Pictures that live inside an HTML page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from matplotlib import font_manager, image
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from raven_katydid.audio.front_end import FrontEnd, power
from raven_katydid.audio.recording import Samples
from raven_katydid.project.settings import AudioSettings

_RANGE_DB = 55
_MOST_COLUMNS = 400
_DPI = 110
_LONGEST_S = 6
_SYSTEM_FONTS = ["Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI", "Arial Unicode MS"]
_SYSTEM_FONTS += ["Noto Sans CJK JP", "WenQuanYi Micro Hei"]


@dataclass(frozen=True)
class Excerpt:
    """A spectrogram with one box on it. The box's edges are percentages of the picture."""

    image: str
    left: float
    width: float
    bottom: float
    height: float
    scale: str
    caption: str


def window_around(begin_s: float, end_s: float) -> tuple[float, float]:
    """The time to show: the selection, or its start if it is long, with some room on each side."""
    duration_s = min(end_s - begin_s, _LONGEST_S)
    margin_s = max(min(0.15, 0.02 + 5 * duration_s), 0.15 * duration_s)
    return max(0, begin_s - margin_s), begin_s + duration_s + margin_s


def front_end_to_show(sample_rate: int, low_hz: float, high_hz: float, shown_s: float) -> FrontEnd:
    """A short excerpt gets a short window, or its clicks would be smeared."""
    window_s = max(min(0.005, shown_s / 100), 64 / sample_rate, 8 / (high_hz - low_hz))
    audio = AudioSettings.model_construct(sample_rate=sample_rate, low_hz=low_hz, high_hz=high_hz, window_s=window_s)
    return FrontEnd.design(audio, per_segment=False)


def excerpt(
    samples: Samples,
    first_s: float,
    box: tuple[float, float, float, float],
    front_end: FrontEnd,
    caption: str,
    time_expansion: int = 1,
) -> Excerpt:
    """`samples` start at `first_s`. `box` is begin, end, low and high. The scale is as Raven shows it."""
    spectra = power(np.pad(samples, (0, max(0, front_end.window - len(samples)))), front_end)
    pooled = np.maximum.reduceat(spectra, np.arange(0, len(spectra), -(-len(spectra) // _MOST_COLUMNS)))
    level_db = 10 * np.log10(pooled.T + 1e-20)
    # Set by the quiet parts too, so that a faint call still shows.
    lowest_db = max(level_db.max() - _RANGE_DB, np.median(level_db) - 5)
    picture = io.BytesIO()
    image.imsave(picture, level_db, lowest_db, level_db.max() + 1e-3, "magma", "jpeg", origin="lower")

    duration_s = max(len(samples), 1) / front_end.sample_rate
    left, right = np.clip(100 * (np.array(box[:2]) - first_s) / duration_s, 0, 100)
    band = np.nan_to_num(box[2]), np.nan_to_num(box[3], nan=front_end.high_hz)
    bottom, top = np.clip(100 * (np.array(band) - front_end.low_hz) / (front_end.bins * front_end.bin_hz), 0, 100)
    low_khz, high_khz = (edge_hz / 1000 / time_expansion for edge_hz in (front_end.low_hz, front_end.high_hz))
    scale = f"In view: {duration_s * time_expansion:.2f} s, {low_khz:.1f} to {high_khz:.1f} kHz"
    return Excerpt(_data_url(picture, "jpeg"), left, right - left, bottom, top - bottom, scale, caption)


@contextmanager
def in_any_script(figure: Figure) -> Iterator[None]:
    """Names that matplotlib's own font lacks are drawn in one of the system's. The page's tables always have them."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(["DejaVu Sans", *(name for name in _SYSTEM_FONTS if name in installed)])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def figure_url(figure: Figure) -> str:
    picture = io.BytesIO()
    with in_any_script(figure):
        figure.savefig(picture, format="png", dpi=_DPI)
    return _data_url(picture, "png")


def redrawn_urls(figure: Figure, fixed: Sequence[Artist]) -> Callable[[], str]:
    """For a figure that is shown many times with other data. Text is slow, so what is `fixed` is drawn only once.

    Those parts must lie outside all plotted areas.
    """
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    with in_any_script(figure):
        for artist in (figure.patch, *fixed):
            figure.draw_artist(artist)
            artist.set_visible(False)
    background = canvas.copy_from_bbox(figure.bbox)

    def url() -> str:
        canvas.restore_region(background)
        with in_any_script(figure):
            figure.draw(canvas.get_renderer())
        Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(picture := io.BytesIO(), "png")
        return _data_url(picture, "png")

    return url


def _data_url(picture: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture.getvalue()).decode()}"


def literal(text: str) -> str:
    """For a legend, which takes dollar signs for mathematics and hides what begins with an underscore."""
    return ("\N{ZERO WIDTH SPACE}" * text.startswith("_")) + text.replace("$", r"\$")
