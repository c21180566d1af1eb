from datetime import UTC, datetime

from passerby.agent.report.messages import Summary


def summary(camera, sequence=0, **changes):
    counts = dict.fromkeys(["dropped_frames", "subjects", "doubtful_faces"], 0)
    values = {
        "camera": camera,
        "time": datetime(2020, 1, 1, tzinfo=UTC),
        "sequence": sequence,
        "interval_s": 10,
        "frames": 250,
        "fps": 25,
        "latency_ms": 400,
        "latency_p99_ms": 500,
        "people": 3,
        "bystanders_covered": 3,
        "disk_free_bytes": 10**10,
        "cover": "bystanders",
        "style": "soft",
        "alerts": [],
        "models": {},
    }
    return Summary(**values | counts | changes).model_dump_json().encode()
