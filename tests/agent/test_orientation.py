import itertools

import numpy as np
import pytest

from passerby.agent.orientation import QUARTER_TURNS, Orientation

ALL = [Orientation(*flags) for flags in itertools.product([False, True], repeat=3)]
IMAGE = np.arange(12, dtype=np.uint8).reshape(3, 4)


@pytest.mark.parametrize("orientation", ALL)
def test_points_map_back_to_the_same_pixel(orientation):
    upright = orientation.apply(IMAGE)
    for (row, column), value in np.ndenumerate(upright):
        x, y = orientation.to_stored(*upright.shape[::-1]) @ (column + 0.5, row + 0.5, 1)
        assert IMAGE[int(y), int(x)] == value


def test_composition_and_quarter_turns():
    for first, second in itertools.product(ALL, ALL):
        assert np.array_equal(first.then(second).apply(IMAGE), second.apply(first.apply(IMAGE)))
    for turns, orientation in enumerate(QUARTER_TURNS):
        assert np.array_equal(orientation.apply(IMAGE), np.rot90(IMAGE, turns))
