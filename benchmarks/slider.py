"""How long the max_turns explorer takes to redraw, at every position of its controls.

    python benchmarks/slider.py

This is the kernel's share of a redraw: from a control's new value to the finished HTML.
"""

import statistics
import time
from itertools import product

from haru_lib.chapters.ch04_trim.widget import max_turns_explorer


def main() -> None:
    started = time.perf_counter()
    controls = max_turns_explorer().controls
    print(f"opening the widget: {time.perf_counter() - started:.1f} s")
    times = []
    for script, by_messages, max_turns in product(controls["script"].options.values(), (False, True), range(1, 11)):
        controls["script"].value, controls["by_messages"].value = script, by_messages
        started = time.perf_counter()
        controls["max_turns"].value = max_turns
        times.append(1000 * (time.perf_counter() - started))
    print(f"{len(times)} redraws: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
