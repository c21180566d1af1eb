import numpy as np
import pytest

from passerby.agent.errors import InputError
from passerby.host.study.manifest import Problem, read_heads
from tests.support.command import passerby_json

ROWS = [
    f"{n}.jpg,1,2,30,40,{'ab'[n % 2]},{n % 3},{'tagged' if n < 8 else 'query'}" for n in range(12)
]
CLEAN = "\n".join(["path,x,y,w,h,identity,album,split", *ROWS])


def heads(tmp_path, text):
    (tmp_path / "heads.csv").write_text(text)
    return read_heads(tmp_path / "heads.csv")


@pytest.mark.parametrize(
    ("name", "sizes", "chance"),
    [
        ("test_original", (581, 6443, 20_752_903, 252_431, 351), 0.78),
        ("val_original", (366, 4820, 11_613_790, 228_116, 300), 1.04),
        ("test_day", (199, 2485, 3_086_370, 51_633, 192), 1.97),
        ("val_day", (65, 1076, 578_350, 17_095, 137), 4.55),  # The paper prints 4.65.
    ],
)
def test_pipa_gives_table_4_and_the_naive_baselines(data, name, sizes, chance):
    problem = passerby_json("study", data / "pipa" / f"split_{name}.txt", "--sizes-only")["problem"]
    assert (
        tuple(problem[key] for key in ("classes", "nodes", "all_edges", "edges", "albums")) == sizes
    )
    assert round(100 * problem["chance"], 2) == chance


def test_a_spreadsheet_s_manifest_reads_as_the_clean_one(tmp_path):
    saved = "\ufeffParty;;\r\n\r\n" + CLEAN.replace(",", ";").replace("tagged", " Tagged").replace(
        "path", "Path"
    )
    assert Problem.of(heads(tmp_path, saved + "\r\n;;;\r\n")) == Problem.of(heads(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("bad", "message"),
    [("9.jpg,1,2,0,4,a,1,query", "line 14: w"), ("9.jpg,1,2,3,4,a,1,test", "line 14: split")],
)
def test_bad_row_is_named(tmp_path, bad, message):
    with pytest.raises(InputError, match=message):
        heads(tmp_path, f"{CLEAN}\n{bad}")


def test_fewer_tags_keep_everyone_and_events_do_not_mix(tmp_path):
    everyone, rng = heads(tmp_path, CLEAN), np.random.default_rng(0)
    fewer, across = everyone.with_tags(1.5, rng), everyone.across_albums(rng)
    assert sorted(np.bincount(fewer.identities[fewer.is_tagged])) == [1, 2]
    tagged, queried = (
        set(zip(across.identities[m], across.albums[m], strict=True))
        for m in (across.is_tagged, across.is_query)
    )
    assert (len(tagged), len(queried), tagged & queried) == (4, 2, set())
