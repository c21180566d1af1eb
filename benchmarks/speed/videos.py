"""The camera agent and `redact` on video, beside a bare transcode."""

import json
import subprocess

from benchmarks.tools import PASSERBY, header, median_run, row, run, transcode
from tests.support.servers import RtspServer

ROOM = "clips/one-by-one-person-detection.mp4"
LIKE_A_CAMERA = "-preset", "veryfast", "-pix_fmt", "yuv420p", "-an"


def made(path, *ffmpeg_arguments):
    run("ffmpeg", "-y", *ffmpeg_arguments, path)
    return path


def looped(clip, times, path):
    return made(path, "-stream_loop", times - 1, "-i", clip, "-an", "-c", "copy")


def room(options, scratch):
    """A fixed camera, which nothing was tuned on."""
    scaled = "-vf", "scale=1920:1080,setpts=N/25/TB", "-r", 25, "-frames:v", 500
    return made(scratch / "room.mp4", "-ss", 40, "-i", options.data / ROOM, *scaled, *LIKE_A_CAMERA)


def camera(options, scratch):
    still = "-loop", 1, "-i", options.data / "coco/images/000000037777.jpg", "-t", 20, "-r", 25
    noisy = "-vf", "scale=1920:1080,noise=alls=5:allf=t", "-b:v", "4M"
    street, one_core = looped(options.video, 10, scratch / "street.mp4"), ("taskset", "-c", 0)
    small = made(
        scratch / "720.mp4", "-i", street, "-t", 21, "-vf", "scale=1280:720", *LIKE_A_CAMERA
    )
    cases = {
        "street": (options.video, ()),
        "street, 10 times over": (street, ()),
        "room": (room(options, scratch), ()),
        "empty, with sensor noise": (
            made(scratch / "empty.mp4", *still, *noisy, *LIKE_A_CAMERA),
            (),
        ),
        "street at 720p, one core": (small, one_core),
    }
    header("`run`", "Frames", "Cost", "Frames/s", "x264 ultrafast", "Ratio")
    for name, (clip, prefix) in cases.items():
        ours = median_run(*prefix, PASSERBY, "run", "--source", clip, "-o", scratch / "out")
        floor = median_run(*prefix, *transcode(clip, scratch / "floor.mp4", "ultrafast"))
        frames = frame_count(clip)
        row(
            name,
            frames,
            ours,
            f"{frames / ours.seconds:.0f}",
            f"{floor.seconds:.2f} s",
            f"{ours.seconds / floor.seconds:.2f}",
        )
    header("Live, over RTSP at 25 frames/s", "Frames/s", "Dropped", "Median latency", "p99 latency")
    for name, clip, prefix in (
        ("street", street, ()),
        ("street at 720p, one core", small, one_core),
    ):
        live = live_summary(clip, prefix, scratch)
        row(
            name,
            live["fps"],
            live["dropped_frames"],
            f"{live['latency_ms']} ms",
            f"{live['latency_p99_ms']} ms",
        )


def live_summary(clip, prefix, scratch):
    """The second summary, which leaves out connecting."""
    (config := scratch / "live.toml").write_text("summary_interval_s = 10")
    clip = made(scratch / "live.mp4", "-i", clip, "-t", 8.4, "-bf", 0, "-g", 50, *LIKE_A_CAMERA)
    with RtspServer(scratch) as server, server.publishing(clip):
        url = server.url("camera")
        command = [
            *prefix,
            PASSERBY,
            "run",
            "--source",
            url,
            "--config",
            config,
            "-o",
            scratch / "live",
        ]
        with subprocess.Popen(
            [*map(str, command)], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        ) as agent:
            summaries = (
                line.partition("summary ")[2] for line in agent.stderr if "summary {" in line
            )
            _, second = next(summaries), next(summaries)
            agent.terminate()
            agent.communicate()
    return json.loads(second)


def frame_count(clip):
    probe = ["ffprobe", "-v", "0", "-select_streams", "v", "-show_entries", "stream=nb_frames"]
    return int(subprocess.check_output([*probe, "-of", "csv=p=0", clip]))


def files(options, scratch):
    short = made(scratch / "short.mp4", "-i", room(options, scratch), "-t", 5, "-c", "copy")
    header("`redact`", "Cost", "deface", "Ratio", "x264 veryfast")
    for name, clip in (("street", options.video), ("room, 5 s", short)):
        ours = median_run(PASSERBY, "redact", clip, "-o", scratch / "out")
        peer = run(options.deface, clip, "-o", scratch / "peer.mp4")
        floor = median_run(*transcode(clip, scratch / "floor.mp4", "veryfast"))
        row(name, ours, peer, f"{peer.seconds / ours.seconds:.1f}", f"{floor.seconds:.2f} s")
    header("`redact`, street", "Cost")
    for name, codec in {
        "mkv": "copy",
        "ts": "copy",
        "webm": "libvpx-vp9 -deadline realtime -cpu-used 8",
    }.items():
        clip = made(scratch / f"a.{name}", "-i", options.video, "-an", "-c:v", *codec.split())
        row(name, run(PASSERBY, "redact", clip, "-o", scratch / "out"))
    for flags in (
        "--precision int8",
        "--runtime openvino",
        "--runtime openvino --precision int8",
        "--body-cover always",
    ):
        row(
            f"`{flags}`",
            median_run(
                PASSERBY, "redact", options.video, "-o", scratch / "out", *flags.split(), repeats=1
            ),
        )


def long_and_large(options, scratch):
    small = made(
        scratch / "small.mp4",
        "-i",
        options.data / ROOM,
        "-t",
        120,
        "-vf",
        "scale=640:360,fps=5",
        *LIKE_A_CAMERA,
    )
    large = made(
        scratch / "4k.mp4", "-i", options.video, "-t", 1, "-vf", "scale=3840:2160", *LIKE_A_CAMERA
    )
    cases = {
        "6 minutes at 360p, 5 frames/s": (small, 3), "an hour of that": (small, 30),
        "1 s of street at 4K": (large, 1), "10 s of that": (large, 10),
    }  # fmt: skip
    header("`redact`", "Cost", "x264 ultrafast")
    for name, (clip, times) in cases.items():
        clip = looped(clip, times, scratch / "clip.mp4")
        ours = median_run(PASSERBY, "redact", clip, "-o", scratch / "out", repeats=1)
        row(
            name, ours, f"{run(*transcode(clip, scratch / 'floor.mp4', 'ultrafast')).seconds:.2f} s"
        )
