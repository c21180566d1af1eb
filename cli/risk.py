from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import complain, counted, print_json, progress_bar, say

if TYPE_CHECKING:
    from passerby.host.risk.assess import AlbumRisk

_LISTED_PEOPLE = 20


@click.command("risk")
@options.inputs
@options.output_folder("Also write a page that shows the linking photos.", required=False)
@click.option("--as-is", is_flag=True, help="Another tool has already covered these photos.")
@options.role_options
@options.model_options
@options.as_json
def command(
    inputs: tuple[Path, ...], folder: Path | None, as_is: bool, as_json: bool, **flags: Any
) -> int:
    """Say which covered people can be linked to an uncovered appearance in the same album."""
    from passerby.agent.settings import load_settings
    from passerby.host.api import assess_risk

    with progress_bar() as progress:
        risk = assess_risk(inputs, folder, load_settings(**flags), progress, as_is=as_is)
    for file in risk.failed:
        complain(file["error"])
    page = folder and folder / "risk.html"
    if as_json:
        print_json(asdict(risk))
    else:
        _summarise(risk)
        say(f"Report: {page}" if page else "Add -o DIR for a page that shows the linking photos")
    return int(bool(risk.failed))


def _summarise(risk: "AlbumRisk") -> None:
    levels = Counter(person.level for person in risk.people)
    say(
        f"Covered people in {counted(risk.photos, 'photo')}: {levels['high']} at high risk, "
        f"{levels['medium']} medium, {levels['low']} low, {risk.unassessed} not comparable"
    )
    listed = [person for person in risk.people[:_LISTED_PEOPLE] if person.links]
    for person in listed:
        others = ", ".join(dict.fromkeys(str(link.path) for link in person.links))
        risk_cells = f"{person.level:6} {min(person.linkability, 0.99):4.0%}"
        say(f"{risk_cells}  {person.path} at {person.box[:2]} is clear in {others}")
    for level, advice in {person.level: person.advice for person in listed}.items():
        say(f"At {level} risk: {advice}")
