"""A first pass over a whole album, to find whose clothes would give them away."""

from collections import defaultdict

from passerby.agent.errors import PasserbyError
from passerby.agent.jobs.one_file import own_errors
from passerby.agent.jobs.plan import Task
from passerby.agent.jobs.recorded import Job
from passerby.agent.pipeline import Pipeline
from passerby.agent.progress import Progress
from passerby.agent.records.corrections import corrected
from passerby.agent.records.pictures import StoredPicture
from passerby.agent.records.store import Records
from passerby.agent.risk.album import PeopleSeen, link_album
from passerby.agent.risk.cues import CameraCues
from passerby.agent.source.stills import open_still
from passerby.agent.threads import map_photos, room_for

_Page = tuple[StoredPicture, PeopleSeen]


def advised_jobs(
    pipeline: Pipeline, tasks: list[Task], records: Records, progress: Progress
) -> list[Job]:
    """Jobs whose decisions cover the whole body of everyone at high risk."""
    cues = CameraCues(pipeline.settings.model_store.load("cues"))

    def examine(task: Task) -> list[_Page]:
        try:
            with own_errors(task):
                return [] if task.is_video else _pages(pipeline, cues, task, records)
        except PasserbyError:  # The second pass meets the same fault, and reports it.
            return []

    files = []
    for pages in map_photos(examine, tasks):
        files.append(pages)
        progress(len(files), len(tasks))
    risky = defaultdict(set)
    for link in link_album([seen for pages in files for _, seen in pages]):
        if link.level == "high":
            risky[link.covered.photo].add(link.covered.face)
    numbers = iter(range(sum(map(len, files))))
    return [
        Job(task, [picture.with_whole_bodies(risky[next(numbers)]) for picture, _ in pages] or None)
        for task, pages in zip(tasks, files, strict=True)
    ]


def _pages(pipeline: Pipeline, cues: CameraCues, task: Task, records: Records) -> list[_Page]:
    corrections, pages = records.corrections(records.name_of(task.target)), []
    with open_still(task.source, pipeline.settings.raw_format) as still, room_for(still.pixels):
        for page, photo in enumerate(() if still.is_animation else still.pictures):
            image_bgr = photo.bgr()
            picture = StoredPicture.of(photo, pipeline.decide(image_bgr), pipeline.settings)
            final = corrected(
                picture,
                corrections.pages.get(page) or records.corrections_by_digest.get(picture.digest),
            )
            pages.append((picture, PeopleSeen.of(cues, image_bgr, final.faces, final.is_subject)))
    return pages
