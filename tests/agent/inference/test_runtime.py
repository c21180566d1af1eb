import subprocess
import sys

from tests.support.needs import package

FIRST_CALLS_AT_ONCE = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from passerby.agent.inference.store import ModelStore

network, barrier = ModelStore(runtime="openvino").load("detector"), threading.Barrier(6)
sys.setswitchinterval(1e-6)

def call(image):
    barrier.wait()
    return len(network(image))

print(sum(ThreadPoolExecutor(6).map(call, np.zeros((6, 1, 64, 64, 3), np.uint8))))
"""


def test_threads_may_make_their_first_openvino_calls_at_once():
    package("openvino")
    # The race is once for each process, and is lost about half the time.
    for _ in range(5):
        command = [sys.executable, "-c", FIRST_CALLS_AT_ONCE]
        assert subprocess.run(command, capture_output=True, timeout=60).stdout.strip() == b"18"
