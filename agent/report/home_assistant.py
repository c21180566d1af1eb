"""Announces a camera to Home Assistant, by its device-based MQTT discovery."""

import hashlib
import json
import re
from importlib import metadata

from passerby.agent.report.messages import Message, topic

_SENSORS: dict[str, dict[str, str]] = {
    "people": {"name": "People"},
    "subjects": {"name": "Subjects"},
    "bystanders_covered": {"name": "Bystanders covered"},
    "doubtful_faces": {"name": "Doubtful faces"},
    "linkability": {"name": "Linkability"},
    "dropped_frames": {"name": "Dropped frames"},
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps"},
    "latency_ms": {"name": "Latency", "unit_of_measurement": "ms", "device_class": "duration"},
    "disk_free_bytes": {
        "name": "Free disk",
        "unit_of_measurement": "B",
        "device_class": "data_size",
    },
}


def discovery(camera: str, summary_interval_s: float) -> Message:
    # Identifiers allow few characters; the hash keeps apart names that differ in the others.
    digest = hashlib.sha256(camera.encode()).hexdigest()[:8]
    device = f"passerby_{re.sub(r'[^A-Za-z0-9_-]', '_', camera)}_{digest}"
    components = {
        key: {
            "platform": "sensor",
            "state_class": "measurement",
            "value_template": f"{{{{ value_json.{key} }}}}",
            **extra,
        }
        for key, extra in _SENSORS.items()
    }
    components["problem"] = {
        "platform": "binary_sensor", "name": "Problem", "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.alerts else 'OFF' }}",
    }  # fmt: skip
    shared = {
        "state_topic": topic(camera, "summary"),
        "availability_topic": topic(camera, "status"),
        "expire_after": round(3 * summary_interval_s) + 1,
    }
    version = metadata.version("passerby")
    payload = {
        "device": {
            "identifiers": [device],
            "name": camera,
            "model": "Passerby",
            "sw_version": version,
        },
        "origin": {"name": "Passerby", "sw_version": version},
        "components": {
            key: {**c, **shared, "unique_id": f"{device}_{key}"} for key, c in components.items()
        },
    }
    return Message(f"homeassistant/device/{device}/config", json.dumps(payload), retain=True)
