"""Time and memory of every command with default settings, beside deface or a floor."""

import tempfile
from pathlib import Path

from benchmarks.speed import collections, photos, videos
from benchmarks.tools import arguments

PARTS = (
    videos.camera, videos.files, videos.long_and_large, photos.beside_deface, photos.large,
    photos.choices, photos.commands, collections.jobs, collections.review, collections.study,
)  # fmt: skip


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = arguments(__doc__)
    parser.add_argument("--video", type=Path, required=True, help="1080p, with several faces")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))


main()
