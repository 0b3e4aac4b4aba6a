"""`browse`: a results folder as a page in the browser, where detections get their verdicts."""

import logging
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any, Self

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from raven_katydid.audio.clock import time_zone
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute, as_paths, require_existing
from raven_katydid.review.desk import Desk
from raven_katydid.review.more import Finder
from raven_katydid.review.server import application

_LOOPBACK = "127.0.0.1"
_THREADS = 8
"""More than the connections that a browser opens, so that a verdict never waits for pictures."""
_POLL_S = 0.2


class Browsing:
    """A page that is being served at `address`, until it is closed or Python ends."""

    def __init__(self, desk: Desk, listener: socket.socket, zone: tzinfo | None) -> None:
        token, port = secrets.token_hex(16), listener.getsockname()[1]
        self.address, self.table = f"http://{_LOOPBACK}:{port}/{token}/", desk.ledger.table.path
        self._closed, self._zone = threading.Event(), zone
        self._searches: list[Browsing] = []
        finder = Finder(desk, self._serve_matches, self._closed)
        self._thread = threading.Thread(
            target=self._serve, args=(application(desk, finder, token, port), listener), daemon=True
        )
        self._thread.start()

    def _serve(self, app: Flask, listener: socket.socket) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of pictures always queues
        sockets: dict[int, Any] = {}
        server = create_server(app, sockets, sockets=[listener], threads=_THREADS)
        while not self._closed.is_set():
            wasyncore.loop(_POLL_S, map=sockets, count=1)
        server.task_dispatcher.shutdown()
        wasyncore.close_all(sockets)

    def _serve_matches(self, folder: Path) -> str:
        self._searches.append(
            Browsing(Desk(folder, None, self._zone), socket.create_server((_LOOPBACK, 0)), self._zone)
        )
        return self._searches[-1].address

    def wait(self) -> None:
        """Until Ctrl+C, which on Windows only ends a wait that has a time limit."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(_POLL_S)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        for search in self._searches:
            search.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def browse(
    folder: StrPath,
    *,
    port: int = 0,
    no_open: bool = False,
    audio: StrPath | None = None,
    timezone: str | None = None,
) -> Browsing:
    """Start to serve a folder that `detect` wrote to this computer alone, and open it in the browser.

    Port 0 is any that is free. `audio` is where the recordings are now, and `timezone` is the sites' own.
    """
    require_existing(as_paths(audio))
    zone = time_zone(timezone) if timezone else None
    desk = Desk(absolute(folder), None if audio is None else absolute(audio), zone)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"Port {port} is in use, or is not allowed. Choose another, or leave out --port.") from error
    browsing = Browsing(desk, listener, zone)
    if not no_open:
        threading.Thread(target=webbrowser.open, args=[browsing.address], daemon=True).start()
    return browsing
