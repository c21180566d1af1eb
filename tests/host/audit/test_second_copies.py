import gc
import tracemalloc

import cv2
import numpy as np
import pytest

from passerby.agent.orientation import QUARTER_TURNS
from passerby.host.audit.second_copies import has_uncovered_copy


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png"])
def test_a_file_s_bytes_are_let_go_at_once(pipeline, tmp_path, suffix):
    image = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    cv2.imwrite(str(path := tmp_path / f"noise.{suffix}"), image)
    arguments = path, image, QUARTER_TURNS[0], np.empty((0, 4)), 0, pipeline.detector
    assert not has_uncovered_copy(*arguments)
    gc.disable()
    tracemalloc.start()
    try:
        has_uncovered_copy(*arguments)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < path.stat().st_size / 4
