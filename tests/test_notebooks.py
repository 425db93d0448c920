import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tilm import TilmError
from tilm.cli import main
from tilm.study import course
from tilm.support.files import KIT, cache_folder

NOTEBOOKS = course.notebooks()
SOLUTIONS = course.notebooks(KIT / "notebooks" / "solutions")
IDS = [path.stem for path in NOTEBOOKS]


def run(*command, cwd):
    return subprocess.run(
        [sys.executable, "-m", *map(str, command)], cwd=cwd, capture_output=True, text=True
    )


@pytest.mark.parametrize("path", NOTEBOOKS, ids=IDS)
def test_a_notebook_is_stored_with_outputs_to_compare_and_assertions(path):
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    compared = [
        cell for cell in cells if "nbval-ignore-output" not in cell.metadata.get("tags", [])
    ]
    outputs = [output for cell in cells for output in cell.outputs]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any(out.output_type != "display_data" for cell in compared for out in cell.outputs)
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any(output.get("name") == "stderr" for output in outputs)
    assert sum("assert " in cell.source for cell in cells) >= 2
    for cell in notebook.cells:
        for link in re.findall(r"\]\(([^:)]+)\)", cell.source * (cell.cell_type == "markdown")):
            assert (path.parent / link).exists()


@pytest.mark.parametrize("path", NOTEBOOKS + SOLUTIONS, ids=lambda p: p.stem)
def test_a_notebook_imports_only_what_the_reference_names(path):
    reference = (KIT / "docs" / "api.md").read_text("utf-8")
    code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    modules = re.findall(r"^(?:from|import) (tilm[\w.]*)", code, re.M)
    assert [module for module in modules if f"`{module}`" not in reference] == []


def test_a_parameter_has_one_default_in_all_notebooks():
    defaults = {}
    for path in NOTEBOOKS:
        own = course.parameters(path)
        assert "output_dir" in own
        for name, value in own.items():
            assert type(value) in (int, float, str)  # papermill would pass "false" as a string
            assert defaults.setdefault(name, value) == value


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "epoch", "3"], "no parameter 'epoch'.*epochs \\(int\\)"),
        (["-p", "epochs", "false"], "wrong type for epochs.*stream \\(str\\)"),
        (["-p", "epochs", "0"], "epochs is 0"),
        (["-p", "stream", "acl"], "kdd, nips"),
        (["-p", "stream", "icml"], "second venue"),
        (["-p", "first_year", "2018"], "too short"),
        (["-p", "device", "cuda:99"], "CUDA"),
        (["--only", "99"], "no notebook 99"),
        (["-p", "map_venues", "kdd acl"], "map_venues is 'acl'"),
        (["--profile", "paper", "--only", "9"], "has no 09"),
        (["--profile", "paper", "-p", "stream", "nips", "--only", "7"], "KDD and WWW"),
    ],
)
def test_a_bad_parameter_stops_the_run_at_once(arguments, message, tmp_path, capsys):
    assert main(["replicate", "--out", str(tmp_path / "out"), *arguments]) == 1
    error = capsys.readouterr().err
    assert re.search(message, error) and error.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_nbval_fails_when_a_stored_output_is_wrong(tmp_path):
    notebook = nbformat.read(NOTEBOOKS[0], 4)
    text = nbformat.writes(notebook)
    assert text.count("2003: 0") == 1
    (tmp_path / "wrong.ipynb").write_text(text.replace("2003: 0", "2003: 1"), encoding="utf-8")
    result = run("pytest", "-q", "--nbval", "wrong.ipynb", cwd=tmp_path)
    assert result.returncode == 1 and re.search(r"\b1 failed, \d+ passed", result.stdout)


@pytest.mark.slow
def test_plain_papermill_from_another_folder(tmp_path):
    parameters = ["-p", "epochs", 1, "-p", "stream", "kdd", "-p", "last_year", 2012]
    result = run("papermill", NOTEBOOKS[3], "out.ipynb", *parameters, cwd=tmp_path)
    assert result.returncode == 0, result.stderr[-2000:]
    assert "2010 to 2012" in (tmp_path / "out.ipynb").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_run_writes_its_results_and_keeps_the_earlier_ones(tmp_path):
    (tmp_path / "results.csv").write_text("earlier")
    (tmp_path / "run.json").write_text('{"versions": {"tilm": "0.2.0"}}')
    small = {"last_year": 2003, "epochs": 1, "forecast_years": 1, "topics": 3}
    arguments = [str(word) for pair in small.items() for word in ("-p", *pair)]
    assert main(["replicate", "--out", str(tmp_path), "--only", "6", *arguments]) == 0
    results = pd.read_csv(tmp_path / "results.csv")
    assert list(results) == ["stream", "model", "protocol", "period", "seed", "metric", "value"]
    assert set(results.query("protocol == 'forecast'")["period"]) == {2003}
    assert (tmp_path / "figures" / "06-figure-2-scores.png").exists()
    assert [path.read_text() for path in tmp_path.glob("earlier/*/results.csv")] == ["earlier"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    ["1 / 0", "import ipywidgets\nb = ipywidgets.Button()\nb.on_click(lambda _: 1 / 0)\nb.click()"],
)
def test_an_error_stops_the_run_even_inside_a_widget(code, tmp_path):
    metadata = nbformat.read(NOTEBOOKS[0], 4).metadata
    nbformat.write(
        new_notebook(cells=[new_code_cell(code)], metadata=metadata), tmp_path / "a.ipynb"
    )
    with pytest.raises(TilmError, match="division by zero"):
        course.execute(tmp_path / "a.ipynb", tmp_path / "b.ipynb", {})


@pytest.mark.slow
def test_the_paper_profile_says_what_it_will_run_and_runs_just_that(tmp_path, capsys):
    small = {"corpus": "bundled", "stream": "kdd, sigir", "pool": "kdd, sigir", "topics": 3}
    small |= {"first_year": 2010, "last_year": 2012, "epochs": 1, "forecast_years": 1, "seeds": 1}
    arguments = [str(word) for pair in small.items() for word in ("-p", *pair)]
    out = tmp_path / "out"
    command = ["replicate", "--profile", "paper", "--out", str(out), "--only", "6", *arguments]
    assert main(command) == 0
    announced = dict(re.findall(r"(\w+): (\d+) fits", capsys.readouterr().out))
    assert announced == {"fitted": "17", "forecast": "15"}  # one forecaster serves both venues
    of_the_lesson = {"fitted": 0, "forecast": 9}  # its example of tilm.compare
    for protocol, count in announced.items():
        entries = list(cache_folder().glob(f"{protocol}-*"))
        assert len(entries) == int(count) + of_the_lesson[protocol]
    results = pd.read_csv(out / "results.csv").query("model == 'forecaster'")
    assert len(results.groupby(["stream", "protocol"])) == 4
    page = (out / "report.html").read_text("utf-8")
    links = re.findall(r'href="(.*?)"', page)
    assert links[-2:] == [f"executed/{venue}/06_evaluation.html" for venue in ("kdd", "sigir")]
    assert all((out / link).exists() for link in links)
    assert set(re.findall(r'src="(.{15})', page)) == {"data:image/png;"}
