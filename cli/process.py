"""Settings of the whole process, which a command may choose and a library may not."""

import ctypes
import gc
import os
import sys

_PR_SET_DUMPABLE = 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def prepare_process() -> None:
    # NumPy's matrices here are tiny, and its idle threads would spin against the codecs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Frames and tiles already keep the cores busy, so OpenCV's own threads only get in the way.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Importing makes many objects and no garbage; frames are freed by their reference counts.
    gc.set_threshold(50_000)
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    # Memory holds uncovered frames. A core size limit is ignored when dumps go to a handler.
    libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    if hasattr(libc, "mallopt"):
        # Reusing frame-sized blocks, rather than mapping each anew, saves a tenth of the time.
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.mallopt(_M_ARENA_MAX, 1)
