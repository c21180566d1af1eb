"""How a long job tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[float, int], None]
"""Called with the number of items done, fractional within a long one, and the number in all."""


def no_progress(done: float, total: int) -> None:
    pass
