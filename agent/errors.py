"""The errors that Passerby raises on purpose, and how to quote any error safely."""

import re

_SECRETS = re.compile(r"(?<=:)(?!//).*(?=@)|(?:pass(?:word|wd)?|pwd)=\S*", re.IGNORECASE)


class PasserbyError(Exception):
    """A failure whose message names the cause and is safe to show."""


class UsageError(PasserbyError, ValueError):
    """Settings or arguments that cannot work; raised before anything is written."""


class InputError(PasserbyError, ValueError):
    """A file or camera that cannot be read."""


class OutputError(PasserbyError, OSError):
    """A result that cannot be saved."""


class DiskFullError(OutputError):
    """A result for which there is no room."""


class HangError(PasserbyError, TimeoutError):
    """A stage that stopped making progress. Only a new process is sure to get past it."""


class ModelError(PasserbyError, RuntimeError):
    """A model that is missing, altered or fails to run."""


def describe(error: Exception) -> str:
    """For a log or alert. A library's message may quote a URL, and so is left out."""
    return str(error) if isinstance(error, PasserbyError) else f"unexpected {type(error).__name__}"


def without_passwords(text: str) -> str:
    """For text that may quote a mistyped URL. It errs towards hiding too much."""
    return _SECRETS.sub("***", text)
