"""The `passerby` command. Only this package turns errors into messages and exit codes.

Commands import what they need when they run, so that `--help` answers at once.
"""

import gc
import logging
import sys

import click

from passerby.agent.errors import PasserbyError, UsageError, without_passwords
from passerby.cli import (
    audit,
    demo,
    doctor,
    evaluate,
    export,
    fleet,
    redact,
    review,
    risk,
    run,
    study,
    train,
)
from passerby.cli.output import complain
from passerby.cli.process import prepare_process

EXIT_FAILED, EXIT_USAGE, EXIT_INTERRUPTED = 1, 2, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="passerby")
def passerby() -> None:
    """Keep the subjects of a picture and cover the bystanders, before anything is saved."""


for module in (
    demo,
    redact,
    review,
    run,
    doctor,
    fleet,
    risk,
    study,
    audit,
    evaluate,
    train,
    export,
):
    passerby.add_command(module.command)


def main() -> None:
    prepare_process()
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("passerby").setLevel(logging.INFO)
    status = _exit_status()
    # Collecting what the imports made would only delay the exit.
    gc.freeze()
    sys.exit(status)


def _exit_status() -> int:
    try:
        return passerby.main(standalone_mode=False) or 0
    except click.ClickException as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            error.show()
        else:
            complain(without_passwords(error.format_message()))
        return error.exit_code
    except PasserbyError as error:
        complain(str(error))
        return EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED
    except click.Abort:
        return EXIT_INTERRUPTED
