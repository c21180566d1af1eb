"""What the local pages' servers share."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any

from passerby.agent.errors import UsageError

_KINDS = {"html": "text/html; charset=utf-8", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    # A browser's cache is a file, which no uncovered face may reach.
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class PageHandler(BaseHTTPRequestHandler):
    timeout = 10

    def answer(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **_HEADERS}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def answer_with_file(self, package: str | None, name: str) -> None:
        content = resources.files(package or __name__).joinpath(name).read_bytes()
        self.answer(content, _KINDS[name.rpartition(".")[2]])

    def is_addressed_to(self, *hosts: str) -> bool:
        """Another site could point its own name at the loopback address, and read the page."""
        return self.headers.get("Host", "").partition(":")[0] in ("localhost", "127.0.0.1", *hosts)

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Browsers hang up on pictures that are no longer wanted.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


@contextmanager
def serving(handler: type[PageHandler], host: str, port: int) -> Iterator[int]:
    """Yields the port."""
    try:
        server = _Server((host, port), handler)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, name="page", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
