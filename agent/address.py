"""Network addresses whose passwords stay out of every message."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pydantic import SecretStr

from passerby.agent.errors import UsageError

_PASSWORD_IN_PATH = re.compile(r"[/?].*(pass(word|wd)?|pwd)=", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    user: str = field(repr=False)
    password: str = field(repr=False)
    # Some cameras take their password in the path or query.
    location: str = field(repr=False)

    @classmethod
    def parse(
        cls, setting: str, url: SecretStr, schemes: tuple[str, ...], password_file: Path | None
    ) -> "Address":
        """The login ends at the last `@`, so a password may hold `@`, `#` and `/` unescaped."""
        scheme, _, rest = url.get_secret_value().strip().partition("://")
        login, _, location = rest.rpartition("@")
        if _PASSWORD_IN_PATH.search(login):
            raise UsageError(f"{setting}: write an @ that stands after the host as %40")
        user, _, password = map(unquote, login.partition(":"))
        try:
            parts = urlsplit(f"//{location}")
            host, port = parts.hostname, parts.port
            (host or "").encode("idna")
        except ValueError:
            host = port = None
        if scheme.lower() not in schemes or not host or port == 0:
            forms = " or ".join(f"{name}://" for name in schemes)
            raise UsageError(f"{setting}: expected {forms} and then [user[:password]@]host[:port]")
        if password_file is not None:
            password = _read_password(password_file)
        if password and not user:
            raise UsageError(f"{setting}: a password needs a user, as in {scheme}://user@host")
        return cls(scheme.lower(), host, port, user, password, location)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}" + (f":{self.port}" if self.port else "")

    def url_with_password(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user else ""
        return f"{self.scheme}://{login}{self.location}"


def credential_path(path: Path) -> Path:
    """Under systemd, a relative name is one of the unit's credentials."""
    return Path(os.environ.get("CREDENTIALS_DIRECTORY", ""), path)


def _read_password(path: Path) -> str:
    path = credential_path(path)
    try:
        return path.read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeError:
        raise UsageError(f"{path}: not UTF-8 text") from None
