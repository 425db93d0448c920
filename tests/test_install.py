import os
import subprocess
import sys

import pytest

from tilm.cli import main
from tilm.study import course
from tilm.study.lab import copy_course
from tilm.support.files import KIT


def run(*command, **options):
    result = subprocess.run(
        [sys.executable, *map(str, command)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


def test_importing_and_asking_for_help_load_nothing_heavy():
    loaded = run(
        "-c", "import sys, tilm, tilm.cli; tilm.cli._parser(); print(*sys.modules)"
    ).split()
    assert not {"torch", "numpy", "pandas"} & set(loaded)


def test_a_students_work_is_never_overwritten(tmp_path):
    first, second, *_ = copied = copy_course(tmp_path / "mon cours été")
    names = [path.name for path in course.notebooks()]
    assert copied == [first.parent / part / name for part in ("", "solutions") for name in names]
    first.write_text("my notes")
    second.unlink()
    assert copy_course(first.parent) == [second]
    assert first.read_text() == "my notes"


@pytest.mark.parametrize("command", [["lab"], ["replicate", "--out"]])
def test_nothing_is_written_into_the_package(command, capsys):
    assert main([*command, str(KIT / "tilm" / "here")]) == 1
    assert "inside the tilm package" in capsys.readouterr().err


@pytest.mark.slow
def test_the_installed_package_runs_in_an_empty_folder(tmp_path):
    site, empty = tmp_path / "site", tmp_path / "dossier vidé"
    empty.mkdir()
    run("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, KIT)
    before = set(site.rglob("*"))
    options = {
        "cwd": empty,
        "env": os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"},
    }
    assert str(site) in run(
        "-c", "import tilm.support.files; print(tilm.support.files.KIT)", **options
    )
    run("-m", "tilm", "replicate", "--only", "1", **options)
    assert (empty / "outputs" / "figures" / "01-titles-a-year.png").exists()
    assert len(list(site.glob("tilm/_kit/notebooks/*.ipynb"))) == len(course.notebooks())
    assert set(site.rglob("*")) == before
