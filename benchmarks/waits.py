"""What a user waits for around the models: start-up, batches of fits, notebooks and the widget."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import tilm
from benchmarks.timing import alone, race, row
from tests import browser
from tilm.study import Study, course
from tilm.study.batch import run_all
from tilm.study.workers import Worker


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def start():
    alone("`import tilm`", "", python("-c", "import tilm"), 5)
    alone("`tilm --help`", "", python("-m", "tilm", "--help"), 5)
    with tempfile.TemporaryDirectory() as folder:
        tilm.train(tilm.load_stream("www"), epochs=1).save(folder)
        alone(
            "`load_model` and a first sample",
            "small",
            lambda: tilm.load_model(folder).sample(2020),
            5,
        )
        code = f"import tilm; tilm.load_model({folder!r}).sample(2020)"
        alone("the same in a new Python", "small", python("-c", code), 3)


def fits():
    jobs = Study(forecast_years=2).experiments(
        ["lstm", "tilm", "period-vector", "rilstm"], ["forecast"]
    )
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TILM_CACHE=folder):

        def side_by_side():
            run_all(jobs)
            Worker.dismiss_idle()  # starting and stopping the workers counts

        race(
            f"{len(jobs)} forecast fits; in turn on all threads",
            "small",
            side_by_side,
            lambda: [job.run() for job in jobs],
        )


def notebooks():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TILM_CACHE=folder):
        for cache in ("empty cache", "full cache"):
            for path in course.notebooks():
                alone(
                    path.stem,
                    cache,
                    partial(course.execute, path, Path(folder) / path.name, {}),
                )


ONE_MOVE = """() => new Promise(done => {
    const label = () => document.querySelector('.tilm-label').textContent, before = label();
    const start = performance.now();
    const watcher = new MutationObserver(() => {
        if (label() == before) return;
        watcher.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    });
    watcher.observe(document.body, {childList: true, subtree: true});
    document.querySelector('.tilm-period .noUi-handle')
        .dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowLeft', bubbles: true}));
})"""
SAMPLERS = {
    "TILM beside LSTM": "tilm.train(www, epochs=4), tilm.train(www, 'lstm', epochs=4)",
    "forecaster beside TILM": "tilm.train(www, 'forecaster', epochs=3), tilm.train(www, epochs=3)",
}


def widget():
    """From the key press on the slider to the frame that shows the new titles."""
    if not browser.BROWSER:
        row("year sampler", "no Chromium", *[""] * 5)
        return
    for name, models in SAMPLERS.items():
        code = (
            f"import tilm\nwww = tilm.load_stream('www')\ntilm.year_sampler({models}, period=2025)"
        )
        with tempfile.TemporaryDirectory() as folder, browser.running(code, Path(folder)) as page:
            times = [page.wait_for_timeout(300) or page.evaluate(ONE_MOVE) for _ in range(20)]
        median, note = f"{statistics.median(times):.0f} ms", f"slowest of 20: {max(times):.0f} ms"
        row("one move of the year slider", name, median, "", "", "", note)
