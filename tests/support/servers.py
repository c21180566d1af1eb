"""Real servers, on loopback."""

import getpass
import json
import socket
import subprocess
from contextlib import contextmanager

import paho.mqtt.client as mqtt

from tests.support.command import wait_until
from tests.support.needs import program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Server:
    def __init__(self, folder):
        self.folder, self.port, self._process = folder, free_port(), None

    def start(self):
        self._process = subprocess.Popen(
            self._command(), cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_until(lambda: _is_open(self.port), 15)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Mosquitto(_Server):
    def __init__(self, folder, configuration="allow_anonymous true", users=None):
        super().__init__(folder)
        self.url, self._configuration = f"mqtt://127.0.0.1:{self.port}", configuration
        if users:
            passwords = folder / "passwords"
            passwords.touch(0o600)
            for login in users.items():
                subprocess.run([program("mosquitto_passwd"), "-b", passwords, *login], check=True)
            self._configuration += f"\nallow_anonymous false\npassword_file {passwords}"

    def _command(self):
        file = self.folder / "mosquitto.conf"
        file.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{self._configuration}\n"
        )
        return [program("mosquitto"), "-c", file]

    @contextmanager
    def client(self, login=None):
        client = Listener(login)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            wait_until(lambda: client.is_subscribed)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


class Listener(mqtt.Client):
    def __init__(self, login):
        super().__init__(mqtt.CallbackAPIVersion.VERSION2)
        self.heard, self.is_subscribed = [], False
        if login:
            self.username_pw_set(*login)
        self.reconnect_delay_set(0.05, 0.05)
        self.on_connect = lambda *_: self.subscribe("#", 1)
        self.on_subscribe = lambda *_: setattr(self, "is_subscribed", True)
        self.on_message = lambda _, __, message: self.heard.append(message)

    def texts(self, leaf):
        return [message.payload.decode() for message in self.heard if message.topic.endswith(leaf)]

    def objects(self, leaf):
        return [json.loads(text) for text in self.texts(leaf)]


class RtspServer(_Server):
    """Anyone may publish and read, except under `private`, which only `LOGIN` may read."""

    LOGIN = ("viewer", "p@ss#w*rd!")

    def url(self, path, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    def _command(self):
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^(?:camera|redacted)$"}]
        configuration = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "any", "permissions": anyone},
                {"user": self.LOGIN[0], "pass": self.LOGIN[1], "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (file := self.folder / "mediamtx.yml").write_text(json.dumps(configuration))
        return [program("mediamtx"), file]

    @contextmanager
    def publishing(self, clip, path="camera"):
        """Plays the clip in a loop, in real time."""
        command = [
            program("ffmpeg"),
            "-v",
            "quiet",
            "-nostdin",
            "-re",
            "-stream_loop",
            "-1",
            "-i",
            clip,
        ]
        process = subprocess.Popen(
            [*command, "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        )
        try:
            yield process
        finally:
            process.kill()
            process.wait()
