"""Serves the fleet's page, its data and its metrics. Everything is read-only."""

import ipaddress
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from passerby.agent.errors import UsageError
from passerby.host.fleet.listen import Listener
from passerby.host.fleet.metrics import metrics_text

_FILES = {
    "/": ("page.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


@contextmanager
def serve(listener: Listener, host: str, port: int) -> Iterator[str]:
    """Yields the page's address."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            named_host = self.headers.get("Host", "").partition(":")[0]
            # Another site could point its own name at the loopback address, and read the page.
            if is_private and named_host not in ("localhost", "127.0.0.1", host):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif path == "/fleet.json":
                self._answer(to_json(listener.snapshot()), "application/json")
            elif path == "/metrics":
                self._answer(metrics_text(listener.snapshot()), CONTENT_TYPE_LATEST)
            elif path in _FILES:
                name, kind = _FILES[path]
                self._answer(resources.files(__package__).joinpath(name).read_bytes(), kind)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _answer(self, body: bytes, kind: str) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header(
                "Content-Security-Policy",
                "default-src 'self'; img-src data:; frame-ancestors 'none'",
            )
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    is_private = ipaddress.ip_address(server.socket.getsockname()[0]).is_loopback
    with server:
        threading.Thread(target=server.serve_forever, name="page", daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}/"
        finally:
            server.shutdown()
