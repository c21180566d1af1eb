import logging
from dataclasses import asdict
from typing import Any

import click

from passerby.cli import options
from passerby.cli.output import print_json, say


@click.command("doctor")
@options.camera_options
@options.model_options
@options.as_json
def command(as_json: bool, **flags: Any) -> int:
    """Check settings, models, camera, disk and broker, and time this device."""
    from passerby.agent.jobs.doctor import examine
    from passerby.agent.settings import load_settings

    logging.getLogger("passerby").setLevel(logging.ERROR)
    findings = []
    for finding in examine(load_settings(**flags)):
        findings.append(finding)
        if not as_json:
            say(f"{'ok' if finding.is_ok else 'FAILED':6}  {finding.check:8}  {finding.detail}")
    if as_json:
        print_json({"version": 1, "checks": [asdict(finding) for finding in findings]})
    return int(not all(finding.is_ok for finding in findings))
