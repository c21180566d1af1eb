"""Serves the fleet's page, its data and its metrics. Everything is read-only."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from passerby.host.fleet.listen import Listener
from passerby.host.fleet.metrics import metrics_text
from passerby.host.pages.server import PageHandler, serving

_FILES = {"/": "page.html", "/page.css": "page.css", "/page.js": "page.js"}


@contextmanager
def serve(listener: Listener, host: str, port: int) -> Iterator[str]:
    """Yields the page's address."""

    class Handler(PageHandler):
        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            is_private = ipaddress.ip_address(self.server.socket.getsockname()[0]).is_loopback  # type: ignore[attr-defined]
            if is_private and not self.is_addressed_to(host):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif path == "/fleet.json":
                self.answer(to_json(listener.snapshot()), "application/json")
            elif path == "/metrics":
                self.answer(metrics_text(listener.snapshot()), CONTENT_TYPE_LATEST)
            elif path in _FILES:
                self.answer_with_file(__package__, _FILES[path])
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    with serving(Handler, host, port) as bound_port:
        yield f"http://{host}:{bound_port}/"
