"""The study on Market-1501 and LFW, the calibration of linkability, and the CRF's speed."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.identities import MARKET_HEAD, lfw_manifest, market_manifest, market_people
from benchmarks.tools import PASSERBY, arguments, header, row
from passerby.agent.inference.store import ModelStore
from passerby.agent.risk.cues import CameraCues
from passerby.agent.risk.linking import HIGH, MEDIUM, Appearances, link
from passerby.agent.risk.regions import faces_of
from passerby.host.study.inference import Field
from passerby.host.study.manifest import read_heads

_UNSEEN_GROUPS = (1, 3, 4, 5)
_CASES = [
    ("S1", "none"), ("S1@1.25", "none"), ("S2", "black"), ("S3", "blur"), ("S3", "black"),
    ("S3", "white"), ("S3", "soft"), ("S3", "body"),
]  # fmt: skip


def colour_baseline(manifest):
    """The nearest tagged neighbour by HSV histograms of six stripes below the head."""
    heads, rows = read_heads(manifest), []
    for path, (*_, chin) in zip(heads.paths, heads.boxes_xyxy, strict=True):
        body = cv2.cvtColor(cv2.imread(str(path))[int(chin) :], cv2.COLOR_BGR2HSV)
        stripes = np.array_split(body, 6)
        ranges = [0, 180, 0, 256, 0, 256]
        rows.append(
            np.sqrt(
                [cv2.calcHist([s], [0, 1, 2], None, [16, 4, 4], ranges) for s in stripes]
            ).ravel()
        )
    rows = np.array(rows)
    nearest = (rows[heads.is_query] @ rows[heads.is_tagged].T).argmax(axis=1)
    return (heads.identities[heads.is_tagged][nearest] == heads.identities[heads.is_query]).mean()


def study(name, manifest, *flags):
    command = [PASSERBY, "study", manifest, "-o", manifest.with_suffix(""), "--json", *flags]
    started = time.perf_counter()
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = f"{time.perf_counter() - started:.0f} s"
    for label, findings in ((name, found), ("across albums", found["across_events"])):
        if findings:
            scores = {
                (r["scenario"], r["obfuscation"], r["method"]): 100 * r["accuracy"]
                for r in findings["results"]
            }
            cells = [
                f"{scores[*c, 'unary']:.1f} / {scores[*c, 'crf']:.1f}"
                if (*c, "crf") in scores
                else ""
                for c in _CASES
            ]
            row(label, *cells, f"{100 * findings['problem']['chance']:.1f}", seconds)
            seconds = ""


def studies(options, scratch):
    header(
        "Unary / CRF, %",
        *(" ".join(case).removesuffix(" none") for case in _CASES),
        "Chance",
        "Time",
    )
    black = "--obfuscation", "black"
    in_order, shuffled = (
        market_manifest(
            options.market, _UNSEEN_GROUPS[0], scratch / f"market{mix}.csv", shuffled=mix
        )
        for mix in (False, True)
    )
    study(f"Market, in order (colours: {colour_baseline(in_order):.1%})", in_order)
    study("the same, camera's cues", in_order, "--cues", "camera", *black)
    study("the same, in int8", in_order, "--cues", "camera", "--precision", "int8", *black)
    for place, group in zip(("second", "third", "fourth"), _UNSEEN_GROUPS[1:], strict=True):
        others = market_manifest(options.market, group, scratch / f"{place}.csv", shuffled=False)
        study(f"a {place} sixty, in order (colours: {colour_baseline(others):.1%})", others, *black)
    study(f"Market, shuffled (colours: {colour_baseline(shuffled):.1%})", shuffled, *black)
    study(
        "LFW",
        lfw_manifest(options.data / "lfw", scratch / "lfw.csv"),
        *black,
        "--obfuscation",
        "blur",
    )


def calibration(options, scratch):
    """Albums of twenty people with three covered and, for half of them, three clear appearances."""
    cues, rng = CameraCues(ModelStore().load("cues")), np.random.default_rng(0)
    x, y, w, h = MARKET_HEAD
    face = faces_of(np.array([[x, y, x + w, y + h]], float))
    people = [
        np.concatenate(
            [cues.describe(cv2.imread(str(path)), face) for path in rng.permutation(photos)[:6]]
        )
        for group in _UNSEEN_GROUPS[:2]
        for photos in market_people(options.market, group).values()
    ]
    chances, truth = [], []
    for _ in range(30):
        album = [people[number] for number in rng.permutation(len(people))[:20]]
        stripes = np.concatenate(
            [person[:3] for person in album] + [person[3:] for person in album[:10]]
        )
        everyone = Appearances.of(stripes, np.arange(len(stripes))[:, None] + np.array([0, 1]))
        chances += list(link(everyone[:60], everyone[60:]).probabilities)
        truth += [True] * 30 + [False] * 30
    chances, truth = np.array(chances), np.array(truth)
    header("Level", "Appearances", "Mean linkability", "Really clear elsewhere")
    levels = np.digitize(chances, (MEDIUM, HIGH))
    for level, name in enumerate(("low", "medium", "high")):
        row(
            name,
            (levels == level).sum(),
            *(f"{values[levels == level].mean():.1%}" for values in (chances, truth)),
        )


def inference(options, scratch):
    """PIPA's validation graph, with unaries and matches that are right about nine times in ten."""
    heads, rng = (
        read_heads(options.data / "pipa" / "split_val_original.txt"),
        np.random.default_rng(0),
    )
    truth, albums = (
        np.unique(heads.identities[heads.is_query], return_inverse=True)[1],
        heads.query_albums(),
    )
    unaries = np.exp(
        2
        * (
            rng.standard_normal((len(truth), 366), np.float32)
            + 4.4 * np.eye(366, dtype=np.float32)[truth]
        )
    )
    unaries /= unaries.sum(axis=1, keepdims=True)
    matches = []
    for nodes in albums:
        noise = np.triu(rng.normal(0, 2, (len(nodes),) * 2))
        logits = np.where(truth[nodes] == truth[nodes, None], 2, -4) + noise + noise.T
        matches.append((1 / (1 + np.exp(-logits))).astype(np.float32))
    header("Inference", "Edges", "Time", "Accuracy")
    row("unary", "", "", f"{(unaries.argmax(axis=1) == truth).mean():.1%}")
    for edges, beta in (("pruned at 0.5", 0.5), ("all", 0)):
        field = Field(albums, matches, 100, beta)
        for name, infer in (("trees", field.by_trees), ("max-product", field.by_max_product)):
            started = time.perf_counter()
            accuracy = (infer(unaries) == truth).mean()
            row(name, edges, f"{time.perf_counter() - started:.2f} s", f"{accuracy:.1%}")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main():
    parts = {part.__name__: part for part in (inference, calibration, studies)}
    parser = arguments(__doc__)
    parser.add_argument("--market", type=Path, required=True, help="its bounding_box_train")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--keep", type=Path, help="a folder to keep the reports in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            parts[name](options, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
