"""Runs the camera agent on the generated scene."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from passerby.agent.demo.scene import Scene
from passerby.agent.jobs.camera import run_camera
from passerby.agent.report.messages import Summary
from passerby.agent.settings import Settings
from passerby.agent.source.cameras import Camera
from passerby.agent.source.video import open_video_file
from passerby.agent.write.atomic import atomic_path

_DURATION_S, _SHOWN_S = 4, 2


@dataclass(frozen=True)
class DemoResult:
    video: Path
    comparison: Path
    summary: Summary


def run_demo(settings: Settings, folder: Path) -> DemoResult:
    """Of `settings` it takes the models and the cover. It contacts no camera or broker."""
    chosen = settings.model_dump(include={"cover", "style", "models", "runtime", "precision"})
    demo = Settings(**chosen, name="demo", output=folder, summary_interval_s=3600)
    scene, earlier = Scene(), set(folder.glob("demo_*.mp4"))
    result = run_camera(
        demo, camera=Camera("demo", lambda: scene.frames(_DURATION_S), is_live=False)
    )
    video = max(set(folder.glob("demo_*.mp4")) - earlier)
    with open_video_file(video) as saved:
        after = next(frame for frame in saved.frames() if frame.time_s >= _SHOWN_S).upright_bgr()
    gap = np.full((len(after), 16, 3), 255, np.uint8)
    pair = cv2.resize(
        np.hstack([scene.image_bgr(_SHOWN_S), gap, after]),
        None,
        fx=0.625,
        fy=0.625,
        interpolation=cv2.INTER_AREA,
    )
    comparison = folder / "before-after.jpg"
    with atomic_path(comparison) as unfinished:
        unfinished.write_bytes(cv2.imencode(".jpg", pair, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].data)
    return DemoResult(video, comparison, result.last_summary)
