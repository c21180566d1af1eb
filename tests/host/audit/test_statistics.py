import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.host.audit.statistics import _upper_tail, chi_square, kappa


@pytest.mark.parametrize(
    ("value", "freedom", "p"),
    [
        (5.115, 1, 0.0237),
        (13.532, 2, 0.00115),
        (7.815, 3, 0.05),
        (23.209, 10, 0.01),
        (124.342, 100, 0.05),
    ],
)
def test_p_values_are_those_of_the_paper_and_of_printed_tables(value, freedom, p):
    assert _upper_tail(value / 2, freedom) == pytest.approx(p, rel=0.01)


def test_chi_square_leaves_out_empty_groups():
    test = chi_square(np.array([[10, 20], [0, 0], [20, 10]]))
    assert (test.chi_square, test.degrees_of_freedom, test.is_reliable) == (
        pytest.approx(20 / 3),
        1,
        True,
    )
    assert chi_square(np.array([[3, 0], [4, 0]])) is None


def test_cohen_s_kappa():
    ratings = (
        [("yes", "yes")] * 20 + [("yes", "no")] * 5 + [("no", "yes")] * 10 + [("no", "no")] * 15
    )
    assert kappa(ratings) == pytest.approx(0.4)


@given(st.lists(st.integers(0, 3), min_size=1), st.integers(2, 5))
def test_coders_who_always_agree_score_one(answers, coders):
    assert kappa([[answer] * coders for answer in answers]) == (
        1 if len(set(answers)) > 1 else None
    )
