"""The fleet as Prometheus metrics."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from passerby.host.fleet.listen import Snapshot
from passerby.host.fleet.state import STATES

# For each metric: the summary's field, and the factor that brings it to the base unit.
_FROM_SUMMARY = {
    "frames_per_second": ("fps", 1),
    "latency_seconds": ("latency_ms", 1e-3),
    "disk_free_bytes": ("disk_free_bytes", 1),
    "people": ("people", 1),
    "subjects": ("subjects", 1),
    "bystanders_covered": ("bystanders_covered", 1),
    "doubtful_faces": ("doubtful_faces", 1),
    "whole_bodies_covered": ("whole_bodies_covered", 1),
    "linkability": ("linkability", 1),
    "dropped_frames": ("dropped_frames", 1),
}


def metrics_text(snapshot: Snapshot) -> bytes:
    return generate_latest(_Collector(snapshot))


@dataclass(frozen=True)
class _Collector:
    snapshot: Snapshot

    def collect(self) -> Iterator[Metric]:
        snapshot = self.snapshot
        yield GaugeMetricFamily(
            "passerby_broker_connected", "1 while connected", snapshot.broker_trouble is None
        )
        yield CounterMetricFamily(
            "passerby_rejected_messages", "Malformed or too large", snapshot.rejected_messages
        )
        states = GaugeMetricFamily(
            "passerby_camera_state", "1 for the current state", labels=["camera", "state"]
        )
        alerts = GaugeMetricFamily("passerby_alert", "1 while active", labels=["camera", "kind"])
        heard = CounterMetricFamily("passerby_summaries", "Summaries heard", labels=["camera"])
        lost = CounterMetricFamily(
            "passerby_lost_summaries", "Gaps in the sequence", labels=["camera"]
        )
        for camera in snapshot.cameras:
            heard.add_metric([camera.name], camera.summaries)
            lost.add_metric([camera.name], camera.lost_summaries)
            for state in STATES:
                states.add_metric([camera.name, state], state == camera.state)
            for kind in camera.alerts:
                alerts.add_metric([camera.name, kind], 1)
        yield from (states, alerts, heard, lost)
        # A camera that is gone has no current figures.
        reporting = [camera for camera in snapshot.cameras if camera.state in ("online", "alert")]
        for name, (field, factor) in _FROM_SUMMARY.items():
            gauge = GaugeMetricFamily(
                f"passerby_{name}", "In the latest summary", labels=["camera"]
            )
            for camera in reporting:
                if (value := getattr(camera.summary, field, None)) is not None:
                    gauge.add_metric([camera.name], value * factor)
            yield gauge
