import getpass
from pathlib import Path

import click

from passerby.cli import options
from passerby.cli.output import counted, print_json, say
from passerby.cli.signals import stop_on_signal


@click.command("review")
@click.argument("folder", type=options.EXISTING_FOLDER)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--coder", metavar="NAME", help="For an audit: who is coding. Default: your login.")
@click.option(
    "--export",
    "table",
    type=options.PATH,
    metavar="CSV",
    help="Save the reviewed photos' labels or codes, and serve nothing.",
)
@options.as_json
def command(folder: Path, port: int, coder: str | None, table: Path | None, as_json: bool) -> None:
    """Check and correct what 'redact' saved in FOLDER, or code what 'audit' found."""
    stop = stop_on_signal()
    from passerby.host.audit.results import is_audit
    from passerby.host.review.coding import Coding
    from passerby.host.review.correcting import Correcting
    from passerby.host.review.labels import export_labels
    from passerby.host.review.server import serve

    is_coding = coder is not None or is_audit(folder)
    desk = Coding(folder, coder or getpass.getuser()) if is_coding else Correcting(folder)
    if table is None:
        with serve(desk, port) as page:
            if as_json:
                print_json({"version": 1, "url": page, "photos": len(desk)})
            else:
                say(f"Open {page}")
                say(f"{counted(len(desk), 'photo')}. Changes save at once; Ctrl-C ends.")
            stop.wait()
    elif isinstance(desk, Coding):
        agreement = desk.export(table)
        if as_json:
            print_json({"version": 1, "table": table, "agreement": agreement})
        else:
            say(f"Saved {table}. {desk.status()}")
    else:
        images, photos = export_labels(desk, table)
        if as_json:
            print_json({"version": 1, "table": table, "images": images, "photos": photos})
        else:
            say(f"Saved {table}: {counted(photos, 'photo')}, whose originals are in {images}")
