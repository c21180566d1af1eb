import sys
import threading

import pytest

from passerby.agent.threads import ordered_map


def test_failing_source_strands_no_call_that_waits_for_an_earlier_one():
    stranded = []

    def fail_once():
        done = [threading.Event() for _ in range(200)]

        def after_the_one_before(index):
            if index and not done[index - 1].wait(0 if stranded else 5):
                stranded.append(index)
            done[index].set()

        def source():
            yield from range(200)
            raise EOFError

        with pytest.raises(EOFError):
            list(ordered_map(after_the_one_before, source(), workers=4, ahead=200))

    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for _ in range(100):
            fail_once()
    finally:
        sys.setswitchinterval(usual_s)
    assert not stranded
