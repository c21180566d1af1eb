"""The view of a picture that covers are painted on, whatever its format."""

from dataclasses import dataclass

from passerby.agent.arrays import Pixels


@dataclass(frozen=True)
class Plane:
    """Borrowed, writable pixels of shape (row, column, channel), and what their values mean."""

    pixels: Pixels
    black: tuple[int, ...]
    white: tuple[int, ...]
    full_scale: int
    is_chroma: bool = False
    has_alpha: bool = False
