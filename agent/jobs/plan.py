"""Decides which file goes where, and refuses a plan that could harm an original."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from passerby.agent.errors import UsageError
from passerby.agent.records.store import RECORDS_FOLDER
from passerby.agent.source.stills import PHOTO_SUFFIXES, RAW_SUFFIXES, RawFormat
from passerby.agent.write.atomic import is_own_output
from passerby.agent.write.video import VIDEO_FORMATS

# In a folder these are reported as unexamined; any other file is not a picture and is ignored.
_UNSUPPORTED_SUFFIXES = {
    ".3g2", ".3gp", ".asf", ".avi", ".bmp", ".dv", ".exr", ".flv", ".h264", ".insp", ".insv",
    ".jp2", ".jxl", ".lrv", ".mjpeg", ".mpeg", ".mpg", ".mxf", ".ogv", ".pgm", ".ppm", ".psd",
    ".qt", ".tga", ".vob", ".wmv", ".x3f", ".y4m",
}  # fmt: skip
# These hold deleted photos, and the thumbnails of file servers.
_SYSTEM_FOLDERS = (".", "@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX")
_DEVELOPED_SUFFIXES: dict[RawFormat, str] = {"jpeg": ".jpg", "tiff": ".tif"}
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


def plan(inputs: Iterable[Path], output: Path, raw_format: RawFormat = "jpeg") -> Plan:
    if os.path.exists(output) and not os.path.isdir(output):
        raise UsageError(f"{output}: the output must be a folder")
    result = Plan()

    def task(source: Path, relative: Path | str) -> Task:
        # The old suffix stays, as cameras save a JPEG with the same stem beside each RAW.
        added = _DEVELOPED_SUFFIXES[raw_format] if source.suffix.lower() in RAW_SUFFIXES else ""
        return Task(source, output / f"{relative}{added}")

    for given in inputs:
        if not os.path.isdir(given):
            result.tasks.append(task(given, given.name))
            continue
        if os.path.exists(output) and given.samefile(output):
            raise UsageError(f"{given}: the output folder is also an input; choose another")
        found = list(_walk(given, output))
        pictures = _originals(given, found)
        result.tasks.extend(task(path, path.relative_to(given)) for path in pictures)
        result.ignored.extend(sorted(set(found) - set(pictures)))
    return Plan(_without_conflicts(result.tasks, _ignores_case(output)), result.ignored)


def pictures_in(folder: Path) -> list[Path]:
    """Everything below a folder that may show a face, with folders that cannot be listed."""
    return [path for path in _walk(folder, folder) if _may_show_faces(path)]


def originals_in(folder: Path) -> list[Path]:
    """What `redact` would take from the folder."""
    return _originals(folder, pictures_in(folder))


def _may_show_faces(path: Path) -> bool:
    # macOS keeps attributes in `._` files, which have the picture's suffix.
    is_picture = path.suffix.lower() in _PICTURE_SUFFIXES and not path.name.startswith("._")
    return is_picture or os.path.isdir(path)


def _originals(folder: Path, files: list[Path]) -> list[Path]:
    """Earlier results in a subfolder are left out, unless results are all that was given."""
    pictures = [
        path
        for path in filter(_may_show_faces, files)
        if not any(name.startswith(_SYSTEM_FOLDERS) for name in path.relative_to(folder).parts[:-1])
    ]
    old = {path for path in pictures if path.parent != folder and is_own_output(path)}
    rest = [path for path in pictures if path not in old]
    return pictures if not old or all(map(is_own_output, rest)) else rest


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    """Every file, and every folder that cannot be listed. No folder is entered twice."""
    entered = {os.path.realpath(output), os.path.realpath(folder)}
    unreadable: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append, followlinks=True):
        folders[:] = [name for name in folders if name != RECORDS_FOLDER]
        # Of a folder and a link to it, the later one gives the name.
        folders.sort(key=lambda name: not Path(parent, name).is_symlink())
        real_names = {os.path.realpath(Path(parent, name)): name for name in folders}
        folders[:] = sorted(name for real, name in real_names.items() if real not in entered)
        entered.update(real_names)
        yield from (Path(parent, name) for name in sorted(files))
    yield from (Path(error.filename) for error in unreadable)


def _ignores_case(folder: Path) -> bool:
    """As memory cards do, and the disks of most Macs and PCs."""
    for path in (folder.absolute(), *folder.absolute().parents):
        for known in itertools.islice(path.glob("*[a-zA-Z]*"), 1):
            with suppress(OSError):
                return known.samefile(known.with_name(known.name.swapcase()))
            return False
        if os.path.ismount(path):
            break
    # An empty disk gives no sign, and is most likely a card.
    return True


def _without_conflicts(tasks: list[Task], ignores_case: bool) -> list[Task]:
    """Drops a task that was asked for twice."""
    sources = {os.path.realpath(task.source): task.source for task in tasks}
    by_target: dict[str, Task] = {}
    for task in tasks:
        target = os.path.realpath(task.target)
        if target in sources:
            raise UsageError(
                f"{sources[target]}: an output would replace this input; choose another folder"
            )
        first = by_target.setdefault(target.casefold() if ignores_case else target, task)
        if os.path.realpath(first.source) != os.path.realpath(task.source):
            raise UsageError(
                f"{first.source} and {task.source} would both be saved as {task.target}; "
                "give their common parent folder instead"
            )
    return list(by_target.values())
