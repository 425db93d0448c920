"""Time ours and a peer in turn, and print one row of the table."""

import statistics
import threading
import time
from contextlib import suppress

import psutil
import torch


def _resident():
    """Work that starts other processes is charged for those, and otherwise this one counts."""
    me, total = psutil.Process(), 0
    for process in me.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)  # shared libraries count once
    return total if total > 2**26 else me.memory_info().rss


def measure(work):
    """(seconds, peak megabytes, result)."""
    peak, done = [], threading.Event()

    def watch():
        # Reading a process's memory takes time, which work on all cores would pay for.
        while not done.wait(min(0.25 * (1 + len(peak)), 2)):
            peak.append(_resident())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return seconds, max(peak, default=0) / 2**20, result


def header():
    print("| work | input | tilm | peer | ratio | peak MB, tilm / peer | check |")
    print("|---|---|--:|--:|--:|--:|---|")


def _time(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _memory(megabytes):
    return f"{megabytes:,.0f}" if megabytes else "-"  # too short to catch


def race(work, name, ours, peer, rounds=1, peer_share=1.0, check=None, repeats=1):
    """The median of `rounds` alternating runs. A slow peer may do only `peer_share` of the job."""
    runs = [
        (measure(lambda: [ours() for _ in range(repeats)].pop()), measure(peer))
        for _ in range(rounds)
    ]
    mine = statistics.median(run[0][0] for run in runs) / repeats
    theirs = statistics.median(run[1][0] for run in runs) / peer_share
    notes = [check(runs[0][0][2], runs[0][1][2])] if check else []
    if peer_share < 1:
        notes.append(f"peer timed on {peer_share:.0%}")
    memory = " / ".join(_memory(side[1]) for side in runs[0])
    row(
        work,
        name,
        _time(mine),
        _time(theirs),
        f"{theirs / mine:,.2f}x",
        memory,
        "; ".join(notes),
    )
    return mine, runs[0][0][2]


def alone(work, name, ours, rounds=1, note=""):
    runs = [measure(ours) for _ in range(rounds)]
    seconds = statistics.median(run[0] for run in runs)
    row(work, name, _time(seconds), "", "", _memory(max(run[1] for run in runs)), note)
    return runs[0][2]


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
