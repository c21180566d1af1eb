"""Decides which file goes where, and refuses a plan that could harm an original."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from passerby.agent.errors import UsageError
from passerby.agent.source.photo import PHOTO_SUFFIXES
from passerby.agent.write.atomic import is_own_output
from passerby.agent.write.video import VIDEO_FORMATS

# In a folder these are reported as unexamined; any other file is not a picture and is ignored.
_UNSUPPORTED_SUFFIXES = {
    ".3gp", ".apng", ".arw", ".asf", ".avi", ".avif", ".bmp", ".cr2", ".cr3", ".dng", ".flv",
    ".gif", ".h264", ".heic", ".heif", ".hif", ".jp2", ".jxl", ".m2ts", ".mpeg", ".mpg", ".mts",
    ".mxf", ".nef", ".nrw", ".ogv", ".orf", ".pef", ".pgm", ".ppm", ".psd", ".raf", ".rw2", ".srw",
    ".tif", ".tiff", ".ts", ".webm", ".webp", ".wmv", ".3fr", ".3g2", ".crw", ".dv", ".exr", ".iiq",
    ".insp", ".insv", ".lrv", ".mjpeg", ".qt", ".raw", ".rwl", ".tga", ".vob", ".x3f", ".y4m",
}  # fmt: skip
_PICTURE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_FORMATS.keys() | _UNSUPPORTED_SUFFIXES


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        return self.source.suffix.lower() in VIDEO_FORMATS


@dataclass(frozen=True)
class Plan:
    tasks: list[Task] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)


def plan(inputs: Iterable[Path], output: Path) -> Plan:
    if os.path.exists(output) and not os.path.isdir(output):
        raise UsageError(f"{output}: the output must be a folder")
    result = Plan()
    for given in inputs:
        if not os.path.isdir(given):
            result.tasks.append(Task(given, output / given.name))
            continue
        if os.path.exists(output) and given.samefile(output):
            raise UsageError(f"{given}: the output folder is also an input; choose another")
        found = list(_walk(given, output))
        pictures = _without_old_outputs(given, [path for path in found if _may_show_faces(path)])
        result.tasks.extend(Task(path, output / path.relative_to(given)) for path in pictures)
        result.ignored.extend(sorted(set(found) - set(pictures)))
    return Plan(_without_conflicts(result.tasks), result.ignored)


def _may_show_faces(path: Path) -> bool:
    # macOS keeps attributes in `._` files, which have the picture's suffix.
    is_picture = path.suffix.lower() in _PICTURE_SUFFIXES and not path.name.startswith("._")
    return is_picture or os.path.isdir(path)


def _without_old_outputs(folder: Path, pictures: list[Path]) -> list[Path]:
    """Earlier results in a subfolder are left out, unless results are all that was given."""
    old = {path for path in pictures if path.parent != folder and is_own_output(path)}
    rest = [path for path in pictures if path not in old]
    return pictures if not old or all(map(is_own_output, rest)) else rest


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    """Every file, and every folder that cannot be listed. No folder is entered twice."""
    entered = {os.path.realpath(output), os.path.realpath(folder)}
    unreadable: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        real_names = {os.path.realpath(Path(parent, name)): name for name in sorted(folders)}
        folders[:] = [name for real, name in real_names.items() if real not in entered]
        entered.update(real_names)
        yield from (Path(parent, name) for name in sorted(files))
    yield from (Path(error.filename) for error in unreadable)


def _without_conflicts(tasks: list[Task]) -> list[Task]:
    """Drops a task that was asked for twice."""
    sources = {os.path.realpath(task.source): task.source for task in tasks}
    by_target: dict[str, Task] = {}
    for task in tasks:
        target = os.path.realpath(task.target)
        if target in sources:
            raise UsageError(
                f"{sources[target]}: an output would replace this input; choose another folder"
            )
        first = by_target.setdefault(target, task)
        if os.path.realpath(first.source) != os.path.realpath(task.source):
            raise UsageError(
                f"{first.source} and {task.source} would both be saved as {task.target}; "
                "give their common parent folder instead"
            )
    return list(by_target.values())
