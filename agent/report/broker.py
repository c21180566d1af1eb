"""An MQTT connection that survives an absent, restarting or refusing broker."""

import logging
import socket
import ssl
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from passerby.agent.address import Address, credential_path
from passerby.agent.errors import UsageError
from passerby.agent.report.messages import Message
from passerby.agent.settings import Settings

log = logging.getLogger(__name__)

MAX_QUEUED_MESSAGES = 10_000
"""A day of summaries. Beyond this the oldest are dropped."""
_KEEPALIVE_S, _LAST_RETRY_S, _CLOSE_WAIT_S = 20, 15, 3

Handler = Callable[[str, bytes], None]


def _private_socket_pair() -> tuple[socket.socket, socket.socket]:
    ends = socket.socketpair()
    for end in ends:
        end.setblocking(False)
    return ends


# paho would wake its thread through a listening TCP port, for which it has no option.
mqtt._socketpair_compat = _private_socket_pair


class Broker:
    """`greetings` are sent, and `subscriptions` renewed, at every connection."""

    def __init__(
        self, settings: Settings, client_id: str = "", *, will: Message | None = None,
        greetings: tuple[Message, ...] = (), subscriptions: Mapping[str, Handler] | None = None,
    ) -> None:  # fmt: skip
        if settings.mqtt is None:
            raise UsageError("mqtt: give the broker's address, as in --mqtt mqtt://host")
        self.address = Address.parse(
            "mqtt", settings.mqtt, ("mqtt", "mqtts"), settings.mqtt_password_file
        )
        self.trouble: str | None = "no answer yet"
        self._will, self._greetings, self._subscriptions = will, greetings, subscriptions or {}
        self._backlog: deque[Message] = deque(maxlen=MAX_QUEUED_MESSAGES)
        self._lock, self._answered = threading.Lock(), threading.Event()
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, client_id)
        # An exception in a callback would otherwise end the network thread unnoticed.
        client.suppress_exceptions = True
        client.max_queued_messages_set(2 * MAX_QUEUED_MESSAGES)
        client.reconnect_delay_set(1, _LAST_RETRY_S)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = self._on_connect_fail
        if context := _tls_context(settings, self.address):
            client.tls_set_context(context)
        if self.address.user:
            client.username_pw_set(self.address.user, self.address.password or None)
        if will:
            client.will_set(will.topic, will.payload, 1, will.retain)
        for pattern, handle in self._subscriptions.items():
            client.message_callback_add(pattern, _callback(handle))

    def start(self) -> None:
        port = self.address.port or (8883 if self.address.scheme == "mqtts" else 1883)
        self._client.connect_async(self.address.host, port, _KEEPALIVE_S)
        self._client.loop_start()

    def wait_for_answer(self, timeout_s: float) -> None:
        self._answered.wait(timeout_s)

    def publish(self, message: Message) -> None:
        with self._lock:
            if self.trouble is None:
                self._send(message)
            else:
                self._backlog.append(message)

    def close(self) -> None:
        self.wait_for_answer(_CLOSE_WAIT_S)
        if self.trouble is None and self._will:
            # A clean disconnection sends no will. Messages arrive in order, so this is the last.
            with suppress(RuntimeError, ValueError):
                self._send(self._will).wait_for_publish(_CLOSE_WAIT_S)
        elif self._backlog:
            log.warning("%d messages never reached %s", len(self._backlog), self.address)
        disconnected = threading.Event()
        self._client.on_disconnect = lambda *_: disconnected.set()
        self._client.disconnect()
        # Joining paho's thread could take as long as a connection attempt.
        disconnected.wait(_CLOSE_WAIT_S if self.trouble is None else 0)

    def _send(self, message: Message) -> mqtt.MQTTMessageInfo:
        return self._client.publish(message.topic, message.payload, 1, message.retain)

    def _on_connect(
        self, client: mqtt.Client, _: Any, __: Any, reason: ReasonCode, ___: Any
    ) -> None:
        if reason.is_failure:
            self._note_trouble(f"refused: {reason}")
            return
        log.info("connected to %s", self.address)
        for pattern in self._subscriptions:
            client.subscribe(pattern, 1)
        with self._lock:
            for message in (*self._greetings, *self._backlog):
                self._send(message)
            self._backlog.clear()
            self.trouble = None
        self._answered.set()

    def _on_connect_fail(self, *_: Any) -> None:
        # paho calls this while it handles the socket's error.
        error = sys.exception()
        self._note_trouble(getattr(error, "strerror", None) or "no answer")

    def _on_disconnect(self, *_: Any) -> None:
        if not (self.trouble or "").startswith("refused"):
            self._note_trouble("connection lost (if it recurs, two cameras may share a name)")

    def _note_trouble(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s; trying again", self.address, trouble)
        self.trouble = trouble
        self._answered.set()


def _callback(handle: Handler) -> Callable[[mqtt.Client, Any, mqtt.MQTTMessage], None]:
    return lambda client, userdata, message: handle(message.topic, bytes(message.payload))


def _tls_context(settings: Settings, address: Address) -> ssl.SSLContext | None:
    files = settings.mqtt_ca_file, settings.mqtt_cert_file, settings.mqtt_key_file
    if address.scheme != "mqtts":
        if any(files):
            raise UsageError("mqtt: certificate files are set, so the address must be mqtts://")
        return None
    authority, certificate, key = (file and credential_path(file) for file in files)
    if key and not certificate:
        raise UsageError("mqtt_key_file: needs mqtt_cert_file too")
    setting = "mqtt_ca_file"
    try:
        context = ssl.create_default_context(cafile=authority)
        setting = "mqtt_cert_file and mqtt_key_file"
        if certificate:
            # Without a password to try, an encrypted key would wait for one on the terminal.
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UsageError(f"{setting}: cannot be loaded: {error.strerror}") from error
    return context
