"""Runs that are stopped, or whose kernel, worker or disk fails; and what a run may move."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import tilm
from tests.networks import Gru
from tilm.study import course, workers
from tilm.support import outputs
from tilm.support.files import KIT

RUN = {"versions": {"tilm": "0"}}
on_posix = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


def notebook_of(path, *cells):
    metadata = nbformat.read(course.notebooks()[0], 4).metadata
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells)), metadata=metadata), path)
    return path


def family_of(pid, size, marker="loky"):
    """A process's descendants, once `size` of them are workers."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(psutil.Error):
            family = psutil.Process(pid).children(recursive=True)
            lines = [" ".join(each.cmdline()) for each in family]
            if sum(marker in line and "tracker" not in line for line in lines) >= size:
                return family
        time.sleep(0.2)
    pytest.fail("the workers never started")


def alive_after_ten_seconds(family):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 10
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return [process for process in family if is_alive(process)]


LONG_FITS = """
import tilm
from tilm.study import workers
workers.cores = lambda: 2
tilm.compare(tilm.load_stream("www"), {"long": {"model": "lstm", "epochs": 900}}, seeds=2)
"""
COMMAND = """
import sys, pathlib
from tilm.cli import main
from tilm.study import profiles, replicate
visit = profiles.Visit(pathlib.Path(sys.argv[1]), {})
replicate.plan = lambda *_: ([visit], {})
profiles.Visit.experiments = lambda self: []
sys.exit(main(["replicate", "--out", sys.argv[2]]))
"""


@on_posix
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_kernel_or_worker_outlives_the_command(name, tmp_path):
    notebook = notebook_of(tmp_path / "long.ipynb", LONG_FITS)
    with (tmp_path / "errors").open("w") as errors:
        command = subprocess.Popen(
            [sys.executable, "-c", COMMAND, notebook, tmp_path / "out"],
            stderr=errors,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    family = family_of(command.pid, 2)
    command.send_signal(getattr(signal, name))
    assert not alive_after_ten_seconds([*family, psutil.Process(command.pid)])
    if name != "SIGKILL":
        said = (tmp_path / "errors").read_text()
        assert command.wait() == 130 and "again to go on" in said and "Traceback" not in said


@pytest.mark.slow
def test_no_worker_outlives_a_kernels_restart():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=str(KIT))
    try:
        client.execute(LONG_FITS)
        family = family_of(manager.provisioner.pid, 2)
        manager.restart_kernel()
        assert not alive_after_ten_seconds(family)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_a_worker_that_dies_fails_its_own_fit_alone(www, monkeypatch):
    class Greedy(Gru):
        def forward(self, words, gamma):
            psutil.Process().kill()

    monkeypatch.setattr(workers, "cores", lambda: 2)
    models = {"greedy": {"sequence_generator": Greedy}, "lstm": {"model": "lstm", "epochs": 9}}
    with pytest.warns(tilm.FailedFitWarning, match="worker died.*lack of memory"):
        found = tilm.compare(www, models, test_periods=1, seeds=1)
    assert (set(found.scores["model"]), set(found.failures["model"])) == ({"lstm"}, {"greedy"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("import os; os._exit(1)", "kernel died.*memory"),
        ("import time; time.sleep(60)", "a cell ran for over 3 seconds"),
    ],
)
def test_a_notebook_is_kept_as_far_as_it_ran(cell, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(course, "CELL_SECONDS", 3)
    notebook, executed = (
        notebook_of(tmp_path / "a.ipynb", "6 * 7", cell),
        tmp_path / "{x}" / "b.ipynb",
    )
    with pytest.raises(tilm.TilmError, match=cause):
        course.execute(notebook, executed, {})
    assert nbformat.read(executed, 4).cells[0].outputs[0].data["text/plain"] == "42"


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_disk_is_named(tmp_path):
    (tmp_path / "b.ipynb").symlink_to("/dev/full")
    with pytest.raises(tilm.TilmError, match="No space left"):
        course.execute(notebook_of(tmp_path / "a.ipynb", "1"), tmp_path / "b.ipynb", {})


@pytest.mark.slow
def test_a_notebook_runs_on_this_python_and_this_package(tmp_path, monkeypatch):
    theirs = tmp_path / "jupyter" / "kernels" / "python3"
    theirs.mkdir(parents=True)
    kernel = {"argv": ["another-python"], "display_name": "Python 3", "language": "python"}
    (theirs / "kernel.json").write_text(json.dumps(kernel))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    (tmp_path / "tilm").mkdir()
    (tmp_path / "tilm" / "__init__.py").touch()
    monkeypatch.delenv("PYTHONPATH", raising=False)
    check = f"assert (sys.executable, tilm.__file__) == {(sys.executable, tilm.__file__)}"
    notebook = notebook_of(tmp_path / "a.ipynb", "import sys, tilm", check)
    course.execute(notebook, tmp_path / "b.ipynb", {}, cwd=tmp_path)
    assert nbformat.read(tmp_path / "b.ipynb", 4).cells[1].execution_count == 2


def run_into(out, text, names=("results.csv", "figures/ours.png", "tables/ours.csv")):
    draft = outputs.draft_for(out)
    for name in names:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(text)
    return outputs.publish(draft, RUN)


def test_a_run_moves_only_what_a_run_wrote(tmp_path):
    own = [tmp_path / name for name in ("figures/mine.png", "tables/input.csv", "posts.csv")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert run_into(tmp_path, "first") is None
    earlier = run_into(tmp_path, "second")
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert (earlier / "figures" / "ours.png").read_text() == "first"
    assert (tmp_path / "figures" / "ours.png").read_text() == "second"
    files = {path for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert files - outputs.written_by_runs(tmp_path) == set(own)


def test_a_runs_results_are_not_read_as_data(tmp_path):
    (tmp_path / "posts.csv").write_text("year,text\n2001,mine\n")
    for _ in range(2):
        run_into(tmp_path, "year,text\n2002,a sample\n")
    assert list(tilm.read_stream(tmp_path).texts) == ["mine"]


def test_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "ours.csv").write_text("mine")
    with pytest.raises(tilm.TilmError, match="nothing was replaced"):
        run_into(tmp_path, "new")
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(tilm.TilmError, match="not written by a run"):
        outputs.draft_for(tmp_path)
    assert (tmp_path / "tables" / "ours.csv").read_text() == "mine"


def test_a_run_that_listed_no_files_is_moved_whole(tmp_path):
    run_into(tmp_path, "first")
    (tmp_path / "run.json").write_text(json.dumps(RUN))
    earlier = run_into(tmp_path, "second")
    assert [path.read_text() for path in earlier.rglob("*.[cp][sn]*")] == ["first"] * 3


def test_a_file_that_cannot_be_moved_leaves_the_earlier_run_whole(tmp_path, monkeypatch):
    def rename(path, target):
        if path == tmp_path / "results.csv":
            raise PermissionError(errno.EACCES, "The file is in use")
        return os.rename(path, target)  # noqa: PTH104

    run_into(tmp_path, "first")
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(tilm.TilmError, match=r"results\.csv.*Excel") as raised:
        run_into(tmp_path, "second")
    assert "space" not in str(raised.value)
    assert {path.read_text() for path in tmp_path.glob("*/ours.*")} == {"first"}
    assert len(list(tmp_path.glob("unfinished-*/*/ours.*"))) == 2
