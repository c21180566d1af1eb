"""Model files that do not ship: fetched once from Hugging Face, and pinned by hash."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from passerby.agent.errors import ModelError
from passerby.agent.inference.store import sha256_of
from passerby.agent.write.atomic import atomic_file

log = logging.getLogger(__name__)

_TIMEOUT_S, _MAX_BYTES = 30, 256 << 20


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    sha256: str

    def find(self, own_folder: Path | None) -> Path | None:
        """The copy in the user's models folder or in the cache, if there is one."""
        for path in ([own_folder / self.name] if own_folder else []) + [self._cached]:
            if path.is_file():
                if sha256_of(path) != self.sha256:
                    raise ModelError(f"{path}: not the file with SHA-256 {self.sha256}")
                return path
        return None

    def fetch(self) -> Path:
        from http.client import HTTPException
        from urllib.request import urlopen

        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        url = f"{hub}/{self.repository}/resolve/main/{self.name}"
        log.info("fetching %s into %s", self.name, self._cached.parent)
        advice = f"put {self.name} from {self.repository} into a folder and give that as --models"
        try:
            with urlopen(url, timeout=_TIMEOUT_S) as response:
                content = response.read(_MAX_BYTES)
        except (OSError, HTTPException, ValueError) as error:
            raise ModelError(f"Hugging Face gave no model ({error}); {advice}") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise ModelError(f"Hugging Face gave a file with another hash; {advice}")
        with atomic_file(self._cached) as file:
            file.write(content)
        return self._cached

    @property
    def _cached(self) -> Path:
        return Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "passerby", self.name
        )
