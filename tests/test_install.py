import ast
import filecmp
import os
import re
import shutil
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet

import install
from tilm.cli import main
from tilm.datasets.venues import VENUES
from tilm.study import course
from tilm.study.lab import copy_course
from tilm.support.files import KIT

PROJECT = tomllib.loads((KIT / "pyproject.toml").read_text("utf-8"))["project"]
MACHINES = {  # uv's name for the platform, and the version of macOS
    "Windows": ("x86_64-pc-windows-msvc", ""),
    "macOS 12": ("aarch64-apple-darwin", "12.0"),
    "macOS 15": ("aarch64-apple-darwin", "15.0"),
    "Linux": ("x86_64-manylinux_2_28", ""),
    "Linux on Arm": ("aarch64-manylinux_2_28", ""),
}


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


def test_the_installer_knows_the_supported_pythons_and_runs_on_old_ones():
    allowed = SpecifierSet(PROJECT["requires-python"])
    assert set(install.VERSIONS) == set(allowed.filter(f"3.{minor}" for minor in range(30)))
    tree = ast.parse((KIT / "install.py").read_bytes(), feature_version=(3, 6))
    imported = {
        a.name for node in ast.walk(tree) if isinstance(node, ast.Import) for a in node.names
    }
    assert imported <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("facts", "supported"),
    [
        ("3.13 win32 AMD64 True", True),
        ("3.11 darwin arm64 True", True),
        ("3.14 linux x86_64 True", False),
        ("3.9 darwin arm64 True", False),
        ("3.12 darwin x86_64 True", False),
        ("3.12 win32 AMD64 False", False),
        ("", False),
    ],
)
def test_which_pythons_will_do(facts, supported):
    assert install.is_supported([sys.executable, "-c", f"print({facts!r})"]) == supported


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """The installer, with a .venv that has no usable Python in it. It gives the commands run."""
    commands = []
    monkeypatch.setattr(install, "VENV", tmp_path)
    monkeypatch.setattr(install, "VENV_PYTHON", tmp_path / "python")
    monkeypatch.setattr(install, "run", commands.append)
    return commands


def test_the_installer_passes_over_a_wrong_python_and_replaces_a_spoilt_venv(
    installer, tmp_path, monkeypatch
):
    too_new = [sys.executable, "-c", "print('3.14 linux x86_64 True')"]
    monkeypatch.setattr(install, "installed_pythons", lambda: [too_new, ["none"], [sys.executable]])
    install.install(False, str(tmp_path))
    assert installer[0] == [sys.executable, "-m", "venv", "--clear", str(tmp_path)]
    assert "constraints.txt" in installer[1] and (tmp_path / "installed").exists()


def test_without_a_supported_python_nothing_is_changed(installer, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "VERSIONS", ("3.99",))
    monkeypatch.setattr(install, "uv_command", lambda scratch: [])
    with pytest.raises(SystemExit, match=r"Install Python 3\.99"):
        install.install(False, str(tmp_path))
    assert installer == [] and not (tmp_path / "installed").exists()


def test_a_machine_without_pytorch_is_sent_to_a_hosted_notebook(installer, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "sys", SimpleNamespace(platform="win32", exit=sys.exit))
    monkeypatch.setenv("PROCESSOR_IDENTIFIER", "ARMv8 (64-bit) Family 8")
    with pytest.raises(SystemExit, match="Windows on Arm; use a hosted notebook"):
        install.install(False, str(tmp_path))
    assert installer == []


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_clone_with_windows_line_endings_has_the_same_data(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    shutil.copytree(KIT / "data", origin / "data")
    shutil.copy(KIT / ".gitattributes", origin)
    git = ["git", "-c", "core.autocrlf=true", "-C", origin]
    for command in (["init"], ["add", "."], ["checkout-index", "--all", f"--prefix={clone}/"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    names = [f"{venue}.csv" for venue in VENUES]
    assert filecmp.cmpfiles(KIT / "data", clone / "data", names, shallow=False)[0] == names


@pytest.mark.slow
@pytest.mark.parametrize("python", install.VERSIONS)
@pytest.mark.parametrize("machine", MACHINES)
def test_every_dependency_has_a_wheel(machine, python):
    platform, macos = MACHINES[machine]
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra=dev"]
    command += [f"--python={sys.executable}", f"--python-version={python}"]
    command += [f"--python-platform={platform}", "--constraint=constraints.txt"]
    # These two have no wheels, but need no compiler.
    command += ["--only-binary=:all:", "--no-binary=pylatexenc", "--no-binary=rouge-score"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    result = subprocess.run(command, cwd=KIT, env=environment, capture_output=True, text=True)
    if result.returncode and re.search("Failed to (fetch|download)|Request failed", result.stderr):
        pytest.skip("the package index cannot be reached")
    assert result.returncode == 0, result.stderr[-2000:]
    assert "\ntorch==" in result.stdout
