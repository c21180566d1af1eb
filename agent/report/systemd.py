"""systemd's notification protocol, as sd_notify(3) gives it."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing outside a unit of `Type=notify`."""
    address = os.environ.get("NOTIFY_SOCKET", "")
    if address[:1] not in ("/", "@"):
        return
    # If systemd cannot be told, its watchdog ends the service; there is nothing better to do.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
