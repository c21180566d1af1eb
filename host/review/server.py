"""Serves the review page on loopback, under a secret path.

The secret is in the path, not in a cookie, which a browser would also send to other local ports.
"""

import json
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from http import HTTPStatus
from typing import cast

from pydantic import ValidationError

from passerby.agent.errors import PasserbyError
from passerby.host.pages.pictures import as_jpeg
from passerby.host.pages.server import PageHandler, serving
from passerby.host.review.desk import Desk, Edit, View

_FILES = {
    "": "page.html",
    **{name: name for name in ("page.css", "page.js", "stage.js", "strip.js", "codes.js")},
}
_PHOTO = re.compile(r"photos/([0-9]{1,9})(?:/(thumbnail|result|original))?")
_MAX_EDIT_BYTES = 4096


@contextmanager
def serve(desk: Desk, port: int) -> Iterator[str]:
    """Yields the page's address."""
    root = f"/{secrets.token_urlsafe(24)}/"

    class Handler(PageHandler):
        def do_GET(self) -> None:
            self._guarded(self._get)

        def do_POST(self) -> None:
            self._guarded(self._post)

        def _guarded(self, respond: Callable[[str], None]) -> None:
            path = self.path.partition("?")[0]
            is_ours = self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            is_ours &= self.headers.get("Origin") in (None, f"http://{self.headers.get('Host')}")
            knows_secret = secrets.compare_digest(path[: len(root)].encode(), root.encode())
            if not (knows_secret and is_ours and self.is_addressed_to()):
                self.send_error(
                    HTTPStatus.FORBIDDEN, explain="Use the whole address that was printed"
                )
                return
            try:
                respond(path.removeprefix(root))
            except ValidationError:
                self._json({"error": "not a valid change"}, HTTPStatus.BAD_REQUEST)
            except PasserbyError as error:
                self._json({"error": str(error)}, HTTPStatus.CONFLICT)

        def _get(self, path: str) -> None:
            photo = _PHOTO.fullmatch(path)
            if path in _FILES:
                self.answer_with_file(__package__, _FILES[path])
            elif path == "overview":
                self._json(desk.overview())
            elif not photo or int(photo[1]) >= len(desk):
                self.send_error(HTTPStatus.NOT_FOUND)
            elif photo[2]:
                self.answer(
                    as_jpeg(desk.picture(int(photo[1]), cast(View, photo[2]))), "image/jpeg"
                )
            else:
                self._json(desk.sheet(int(photo[1])))

        def _post(self, path: str) -> None:
            photo, length = _PHOTO.fullmatch(path), self.headers.get("Content-Length", "")
            if not photo or photo[2] or int(photo[1]) >= len(desk):
                self.send_error(HTTPStatus.NOT_FOUND)
            elif not length.isdecimal() or int(length[:9]) > _MAX_EDIT_BYTES:
                self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            else:
                edit = Edit.model_validate_json(self.rfile.read(int(length[:9])))
                self._json(desk.edit(int(photo[1]), edit))

        def _json(self, content: object, status: HTTPStatus = HTTPStatus.OK) -> None:
            self.answer(json.dumps(content, default=asdict).encode(), "application/json", status)

    with serving(Handler, "127.0.0.1", port) as bound_port:
        yield f"http://127.0.0.1:{bound_port}{root}"
