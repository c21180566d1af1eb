"""Follows every camera on a broker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from passerby.agent.report.broker import Broker
from passerby.agent.report.messages import topic
from passerby.agent.settings import Settings
from passerby.host.fleet.state import CameraView, Fleet


@dataclass(frozen=True)
class Snapshot:
    broker: str
    broker_trouble: str | None
    rejected_messages: int
    cameras: list[CameraView]
    version: int = 1


@dataclass(frozen=True)
class Listener:
    _fleet: Fleet
    _broker: Broker

    def snapshot(self) -> Snapshot:
        broker, fleet = self._broker, self._fleet
        return Snapshot(str(broker.address), broker.trouble, fleet.rejected, fleet.views())


@contextmanager
def listen_to_fleet(settings: Settings) -> Iterator[Listener]:
    fleet = Fleet()
    topics = {topic("+", leaf): fleet.hear for leaf in ("status", "summary", "alert")}
    with closing(Broker(settings, subscriptions=topics)) as broker:
        broker.start()
        yield Listener(fleet, broker)
