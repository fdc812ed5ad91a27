"""Cells are read on several of grading's threads at once."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from haru_lib.grading import code


def test_cells_can_be_parsed_while_a_collection_switches_threads():
    def switch(phase, info):
        time.sleep(0.0005)

    def parse_at(depth):
        return parse_at(depth - 1) if depth else len(code.parse("total = sum([1, 2])\n" * 300).body)

    thresholds = gc.get_threshold()
    gc.set_threshold(500)
    gc.callbacks.append(switch)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(parse_at, range(12))) == [300] * 12
    finally:
        gc.callbacks.remove(switch)
        gc.set_threshold(*thresholds)
