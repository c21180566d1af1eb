import shutil
import sys
from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import complain, print_json, print_table, say
from passerby.cli.signals import stop_on_signal

if TYPE_CHECKING:
    from passerby.host.fleet.listen import Snapshot
    from passerby.host.fleet.state import CameraView

_TERMINAL_REFRESH_S, _LOG_REFRESH_S = 1, 10
# A little over the default summary interval.
_JSON_WAIT_S = 12


@click.command("fleet")
@options.broker_option
@options.config_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Also serve a page, and Prometheus metrics at /metrics.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to serve on.")
@click.option(
    "--once",
    type=click.FloatRange(0, 86_400),
    metavar="SECONDS",
    help=f"Listen this long, print once and exit. With --json: {_JSON_WAIT_S}.",
)
@options.as_json
def command(port: int | None, host: str, once: float | None, as_json: bool, **flags: Any) -> int:
    """Show every camera that reports to a broker."""
    stop = stop_on_signal()
    from pydantic_core import to_jsonable_python

    from passerby.agent.settings import load_settings
    from passerby.host.fleet.listen import listen_to_fleet
    from passerby.host.fleet.server import serve

    with ExitStack() as stack:
        listener = stack.enter_context(listen_to_fleet(load_settings(**flags)))
        page = None if port is None else stack.enter_context(serve(listener, host, port))
        if page:
            click.echo(f"Serving {page}", err=True)
        if once is None and not as_json:
            refresh_s, is_terminal = _TERMINAL_REFRESH_S, sys.stdout.isatty()
            while not stop.wait(refresh_s):
                click.clear()
                _show(
                    listener.snapshot(),
                    page,
                    shutil.get_terminal_size().lines - 4 if is_terminal else None,
                )
                refresh_s = _TERMINAL_REFRESH_S if is_terminal else _LOG_REFRESH_S
            return 0
        stop.wait(_JSON_WAIT_S if once is None else once)
        snapshot = listener.snapshot()
    if as_json:
        print_json(to_jsonable_python(snapshot))
    else:
        _show(snapshot, None, None)
    if snapshot.broker_trouble:
        complain(f"{snapshot.broker}: {snapshot.broker_trouble}")
    return int(bool(snapshot.broker_trouble))


def _show(snapshot: "Snapshot", page: str | None, max_rows: int | None) -> None:
    states = Counter(camera.state for camera in snapshot.cameras)
    totals = (
        ", ".join(f"{count} {state}" for state, count in states.items()) or "no camera heard yet"
    )
    say(f"{snapshot.broker}: {snapshot.broker_trouble or totals}  {page or ''}".rstrip())
    header = ("camera", "state", "fps", "people", "covered", "dropped", "risk", "alerts")
    print_table(header, [_row(camera) for camera in snapshot.cameras[:max_rows]])


def _row(camera: "CameraView") -> list[object]:
    fields = ("fps", "people", "bystanders_covered", "dropped_frames")
    figures = [getattr(camera.summary, field, "-") for field in fields]
    figures = [round(figure, 1) if isinstance(figure, float) else figure for figure in figures]
    return [
        camera.name,
        camera.state,
        *figures,
        ", ".join(camera.risks) or "-",
        ", ".join(camera.alerts) or "-",
    ]
