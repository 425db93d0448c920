"""The notebooks: their parameters, and running one through papermill."""

import ast
import logging
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from tilm.study.kernel import use_this_python
from tilm.support.errors import TilmError
from tilm.support.files import KIT, write_atomically, writing

CELL_SECONDS = 4 * 3600  # papermill's own default is to wait for ever
# A clone's own `tilm` folder must not stand in for the package that runs the command.
KERNEL_OPTIONS = ["--IPKernelApp.log_level=CRITICAL", "--InteractiveShellApp.ignore_cwd=True"]
WIDGET = "application/vnd.jupyter.widget-view+json"


def notebooks(folder: Path = KIT / "notebooks") -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def parameters(notebook: Path) -> dict[str, Any]:
    """Each parameter's default."""
    found = papermill.inspect_notebook(_literal(notebook))
    return {name: ast.literal_eval(about["default"]) for name, about in found.items()}


def execute(
    notebook: Path, executed: Path, values: dict[str, Any], cwd: Path | None = None
) -> None:
    """Run the notebook with those of `values` that it takes. Progress bars go to the terminal."""
    taken = {name: values[name] for name in parameters(notebook) if name in values}
    result = _through_papermill(notebook, executed, taken, cwd)
    for cell in result.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress_bar(output)]
            for output in cell.outputs:  # a stored widget is dead, so its picture shows instead
                output.get("data", {}).pop(WIDGET, None)
            # An error in a widget's callback does not stop the kernel.
            if errors := [output for output in cell.outputs if output.output_type == "error"]:
                raise TilmError(
                    f"{notebook.stem} showed an error: {errors[0].evalue} (see {executed})"
                )
    result.metadata.pop("widgets", None)
    write_atomically(executed, nbformat.writes(result).encode())


def _through_papermill(
    notebook: Path, executed: Path, values: dict[str, Any], cwd: Path | None
) -> Any:
    """Whatever stops it, papermill saves the notebook as far as it ran."""
    use_this_python()
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with writing(executed):
        executed.parent.mkdir(parents=True, exist_ok=True)
        try:
            return papermill.execute_notebook(
                _literal(notebook),
                _literal(executed),
                values,
                kernel_name="python3",
                execution_timeout=CELL_SECONDS,
                progress_bar=False,
                cwd=cwd,
                log_output=True,
                stderr_file=sys.stderr if sys.stderr.isatty() else None,
                extra_arguments=KERNEL_OPTIONS,
            )
        except papermill.PapermillExecutionError as error:
            cause = error.evalue or error.ename
        except DeadKernelError:
            cause = "its kernel died, most often for lack of memory. Run this again to resume"
        except CellTimeoutError:
            cause = f"a cell ran for over {CELL_SECONDS:,} seconds. Run this again to resume"
    raise TilmError(f"{notebook.stem} stopped: {cause} (see {executed})")


def _literal(path: Path) -> str:
    """papermill fills parameters into the braces of a path."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _is_progress_bar(output: Any) -> bool:
    return output.get("name") == "stderr" and output.text.lstrip("\n").startswith(("\r", "\x1b[A"))
