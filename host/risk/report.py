"""A page that shows each likely link side by side, with every face covered."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np

from passerby.agent.faces import Faces
from passerby.agent.risk.regions import Region, heads_of
from passerby.agent.source.stills import read_photo
from passerby.agent.threads import map_photos
from passerby.host.pages.pictures import as_data_url, covered_copy
from passerby.host.pages.reports import write_json, write_page
from passerby.host.risk.assess import AlbumRisk, Appearance

_SHOWN_PEOPLE, _PHOTO_PX = 100, 1600
_FIGURE = Region((6, 6.5), -0.5, (222, 240))


def write_risk(risk: AlbumRisk, faces: dict[Path, Faces], folder: Path) -> None:
    linked = [person for person in risk.people if person.links]
    wanted = defaultdict[Path, list[Appearance]](list)
    for person in linked[:_SHOWN_PEOPLE]:
        for appearance in (person, *person.links):
            wanted[appearance.path].append(appearance)

    def figures(path: Path) -> dict[tuple[Path, tuple[int, ...]], str]:
        original = read_photo(path).bgr()
        image_bgr = covered_copy(original, faces[path], _PHOTO_PX)
        corners = np.array([(x, y, x + w, y + h) for x, y, w, h in (a.box for a in wanted[path])])
        heads = heads_of(corners * len(image_bgr) / len(original))
        return {
            (path, a.box): as_data_url(_FIGURE.crop(image_bgr, head))
            for a, head in zip(wanted[path], heads, strict=True)
        }

    pictures = {
        key: url for found in map_photos(figures, list(wanted)) for key, url in found.items()
    }
    write_json(folder / "risk.json", asdict(risk))
    write_page(
        folder / "risk.html",
        "risk.html",
        risk=risk,
        linked=linked,
        shown=_SHOWN_PEOPLE,
        pictures=pictures,
    )
