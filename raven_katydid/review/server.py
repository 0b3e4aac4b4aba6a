"""The web application behind `browse`. It answers only its own page, on this computer, at its secret address."""

import hmac
import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from flask import Flask, Response, abort, request, send_from_directory
from msgspec import Meta, Struct

from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.review.cards import Ref, card_at, class_summaries
from raven_katydid.review.clips import sound_for_page
from raven_katydid.review.desk import Desk
from raven_katydid.review.grid import MOST_CARDS, Wanted
from raven_katydid.review.more import Finder
from raven_katydid.review.spectrograms import Stretch, spectrogram_png

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
"""Windows would look these up in its registry, where they are often wrong."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MOST_BYTES = 1 << 20
_WORKERS = 2
"""Each thread that makes pictures keeps the memory of its largest."""

Amount = Annotated[float, Meta(ge=0, le=1e9)]
Channel = Annotated[int, Meta(ge=1, le=1 << 16)]
Pixels = Annotated[int, Meta(ge=16, le=2560)]
Refs = Annotated[list[Ref], Meta(max_length=MOST_CARDS)]


class Box(Struct):
    begin_s: Amount
    end_s: Amount
    low_hz: Amount
    high_hz: Amount

    def __post_init__(self) -> None:
        if self.end_s - self.begin_s < 1e-5 or self.high_hz - self.low_hz < 1:
            raise ValueError("A box must have some width and height")

    @property
    def edges(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in Box.__struct_fields__}


class Place(Box):
    recording: str
    channel: Channel
    width: Pixels = 300
    height: Pixels = 150
    label: str = ""


class Asked(Struct):
    refs: Refs = []
    verdict: str = ""
    classes: list[str] = []
    box: Box | None = None
    step: Literal[-1, 1] = 1
    change: str = ""
    old: str = ""
    new: str = ""


def application(desk: Desk, finder: Finder, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    workers = ThreadPoolExecutor(_WORKERS)
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host")
        is_ours = host in hosts and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (is_ours and hmac.compare_digest(request.path.split("/")[1].encode(), token.encode())):
            abort(403, "Open the address that raven-katydid browse printed.")

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(KatydidError)
    @app.errorhandler(OSError)
    @app.errorhandler(msgspec.DecodeError)
    def explained(error: Exception) -> tuple[Response, int]:
        return _json({"error": str(error)}), 400 if isinstance(error, UsageError | msgspec.DecodeError) else 409

    @app.get(f"/{token}/", defaults={"name": "index.html"})
    @app.get(f"/{token}/page/<name>")
    def page(name: str) -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    def listed(place: Place) -> Place:
        if place.recording not in desk.recordings.index:
            abort(404, "These results have no such recording.")
        return place

    def stretch() -> tuple[Place, Stretch]:
        place = listed(msgspec.convert(request.args.to_dict(), Place, strict=False))
        return place, Stretch(place.channel, **place.edges)

    @app.get(f"/{token}/picture")
    def picture() -> Response:
        place, shown = stretch()
        with desk.recordings.open(place.recording) as recording:
            png = workers.submit(spectrogram_png, recording, shown, place.width, place.height).result()
        return Response(png, mimetype="image/png", headers={"Cache-Control": "private, max-age=3600"})

    @app.get(f"/{token}/sound")
    def sound() -> Response:
        place, heard = stretch()
        with desk.recordings.open(place.recording) as recording:
            wav, slowing = workers.submit(sound_for_page, recording, heard).result()
        return Response(wav, mimetype="audio/wav", headers={"Slowing": str(slowing)})

    def cards(refs: list[Ref]) -> dict[str, Any]:
        return {"cards": desk.described([card_at(desk.ledger, ref) for ref in refs])}

    def overview(_: Asked) -> dict[str, Any]:
        return {
            "name": desk.folder.name,
            "sites": desk.visits.sites,
            "classes": class_summaries(desk.ledger, desk.first_names),
        }

    def grid(wanted: Wanted) -> dict[str, Any]:
        shown = desk.grid.page(wanted)
        return vars(shown) | {"cards": desk.described(shown.cards)}

    def during(place: Place) -> dict[str, Any]:
        shown, more = desk.cards_during(listed(place).recording, place.channel, place.begin_s, place.end_s)
        return {"cards": desk.described(shown), "more": more}

    def beside(asked: Asked) -> dict[str, Any]:
        return {"cards": desk.described([desk.card_beside(ref, asked.step) for ref in asked.refs])}

    def more(asked: Asked) -> dict[str, Any]:
        return finder.start(card_at(desk.ledger, asked.refs[0]) if asked.refs else None)

    def judge(asked: Asked) -> dict[str, Any]:
        change = desk.judge(asked.refs, asked.verdict, asked.classes, asked.box.edges if asked.box else None)
        return {"change": change, **cards(asked.refs)}

    def draw(place: Place) -> dict[str, Any]:
        change, ref = desk.draw(listed(place).recording, place.channel, place.edges, place.label)
        return {"change": change, **cards([ref])}

    def undo(asked: Asked) -> dict[str, Any]:
        desk.undo(asked.change)
        return {}

    calls: dict[str, tuple[Callable[[Any], dict[str, Any]], type, Callable[[], Any]]] = {
        "overview": (overview, Asked, desk.reading),
        "grid": (grid, Wanted, desk.reading),
        "cards": (lambda asked: cards(asked.refs), Asked, desk.reading),
        "during": (during, Place, desk.reading),
        "beside": (beside, Asked, desk.reading),
        "counts": (lambda wanted: {"counts": desk.ledger.counts(wanted.label)}, Wanted, desk.reading),
        "more": (more, Asked, desk.reading),
        "finding": (lambda _: finder.state, Asked, nullcontext),
        "judge": (judge, Asked, desk.writing),
        "draw": (draw, Place, desk.writing),
        "undo": (undo, Asked, desk.writing),
        "rename": (lambda asked: {"change": desk.rename(asked.old, asked.new)}, Asked, desk.writing),
        "separate": (lambda asked: {"change": desk.separate(asked.old)}, Asked, desk.writing),
    }

    @app.post(f"/{token}/api/<name>")
    def call(name: str) -> Response:
        answer, kind, access = calls.get(name) or abort(404)
        asked: Any = msgspec.json.decode(request.get_data(), type=kind)
        with access():
            return _json(answer(asked))

    return app


def _json(content: object) -> Response:
    """The standard library can write a file name that is not valid Unicode, but writes NaN as no browser reads it."""
    return Response(json.dumps(_without_nan(content)), mimetype="application/json")


def _without_nan(content: Any) -> Any:
    if isinstance(content, dict):
        return {name: _without_nan(value) for name, value in content.items()}
    if isinstance(content, list):
        return list(map(_without_nan, content))
    return None if isinstance(content, float) and not math.isfinite(content) else content
