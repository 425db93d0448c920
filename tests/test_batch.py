"""Batches of fits: on a cluster, killed, and two at once."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from unittest.mock import MagicMock

import psutil
import pytest

from tilm import TilmError
from tilm.study import Study, batch, cache, cluster, jobs, workers
from tilm.study.batch import run_all, unfinished
from tilm.support.files import cache_folder

SMALL = {"last_year": 2003, "topics": 3, "epochs": 3, "forecast_years": 1, "device": "cpu"}
MODELS = ["lstm", "rilstm", "tilm"]
SCRIPT = f"from tilm.study import Study; Study(**{SMALL}).scores({MODELS})"


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            each.kill()
    process.wait()


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The scores and some samples of an undisturbed local run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(workers, "cores", lambda: 1)
        return outcome()


def outcome():
    study = Study(**SMALL)
    return study.scores(MODELS).to_dict(), study.model("tilm").sample(2003)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "threads"), [(2, "2"), (1, "1")])
def test_a_dask_cluster_gives_the_local_results(count, threads, expected, tmp_path, monkeypatch):
    address, theirs = free_address(), tmp_path / "their disk"
    theirs.mkdir()
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = ["scheduler", "--port", address.split(":")[-1], *quiet]
    worker = ["worker", address, "--nthreads", threads, "--no-nanny", *quiet]
    with ExitStack() as stack:
        for command in (scheduler, *[worker] * count):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command],
                cwd=theirs,
                env=os.environ | {"TILM_CACHE": str(theirs / "cache")},
                stderr=subprocess.DEVNULL,
            )
            stack.callback(kill, process)
        with cluster.connected(address) as client:
            client.wait_for_workers(count, 60)
        monkeypatch.setenv("TILM_SCHEDULER", address)
        monkeypatch.setattr(workers, "cores", lambda: pytest.fail("it ran on the local cores"))
        monkeypatch.setattr(jobs, "work", lambda *_: pytest.fail("it ran in this process"))
        assert outcome() == expected
        assert not (theirs / "cache").exists()

        monkeypatch.setattr(cache, "code_checksum", lambda *_: "other code")
        with pytest.raises(TilmError, match="another version"):
            Study(**SMALL).scores(["bigram"])


def test_a_missing_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    monkeypatch.setenv("TILM_SCHEDULER", free_address())
    with pytest.raises(TilmError, match="no Dask scheduler"):
        Study(**SMALL).scores(["bigram"])


@pytest.mark.slow
def test_a_killed_run_resumes_without_repeating_a_job(expected):
    process = subprocess.Popen([sys.executable, "-c", SCRIPT], stderr=subprocess.DEVNULL)
    while not list(cache_folder().glob("*/result.json")):
        assert process.poll() is None
        time.sleep(0.005)
    kill(process)
    done = {path: path.stat().st_mtime_ns for path in cache_folder().glob("*/result.json")}
    asked = Study(**SMALL).experiments(MODELS)
    assert 0 < len(unfinished(asked)) == len(asked) - len(done)
    assert outcome() == expected
    assert {path: path.stat().st_mtime_ns for path in done} == done


def test_a_job_cut_off_after_its_model_is_not_taken_for_finished(monkeypatch):
    def cut_off(*_):
        raise KeyboardInterrupt

    asked = Study(**SMALL).experiments(["bigram"], ["fitted"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "write", cut_off)
        run_all(asked)
    assert list(cache_folder().glob("*/model/model.json")) and unfinished(asked) == asked
    assert run_all(asked)[0]["scores"] and not unfinished(asked)


@pytest.mark.slow
def test_two_runs_share_a_cache(expected):
    both = [subprocess.Popen([sys.executable, "-c", SCRIPT]) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert not unfinished(Study(**SMALL).experiments(MODELS))
    assert outcome() == expected


@pytest.mark.parametrize(
    ("costs", "count"), [([9, 9, 9, 0], 3), ([9, 9, 9, 9], 2), ([9, 2, 2], 2), ([9, 0, 0], 1)]
)
def test_no_long_job_is_left_to_run_alone(costs, count, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    assert workers.workers_for(costs) == count


@pytest.mark.parametrize("cores", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_bar_moves_within_a_fit(cores, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: cores)
    monkeypatch.setattr(batch, "progress", progress := MagicMock())
    run_all(Study(**SMALL | {"epochs": 40}).experiments(["lstm", "rilstm"][:cores], ["fitted"]))
    steps = [call.args[0] for call in progress.return_value.update.call_args_list]
    assert len(steps) > 2 * cores and min(steps) > 0
    assert sum(steps) == pytest.approx(progress.call_args.args[1])


def test_the_bar_counts_work_and_not_jobs(monkeypatch, tmp_path):
    monkeypatch.setenv("TILM_CACHE", str(tmp_path))
    monkeypatch.setattr(workers, "cores", lambda: 1)
    monkeypatch.setattr(jobs, "work", lambda job, tell: jobs.Done("cpu", {}))
    monkeypatch.setattr(batch, "progress", progress := MagicMock())
    study = Study(pool="all", forecast_years=1)
    run_all(study.experiments(["bigram", "lstm", "tilm", "forecaster"], ["forecast"]))
    updates = progress.return_value.update.call_args_list
    steps = [call.args[0] for call in updates]
    assert len(steps) == 4 and sum(steps) == progress.call_args.args[1]
    assert steps[0] > 0.9 * sum(steps)  # the forecaster, which reads six venues
