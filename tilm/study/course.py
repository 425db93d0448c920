"""The notebooks: their parameters, and running one through papermill."""

import ast
import logging
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill

from tilm.support.errors import TilmError
from tilm.support.files import KIT, write_atomically

CELL_SECONDS = 4 * 3600  # papermill's own default is to wait for ever
WIDGET = "application/vnd.jupyter.widget-view+json"


def notebooks(folder: Path = KIT / "notebooks") -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def parameters(notebook: Path) -> dict[str, Any]:
    """Each parameter's default."""
    found = papermill.inspect_notebook(str(notebook))
    return {name: ast.literal_eval(about["default"]) for name, about in found.items()}


def execute(
    notebook: Path, executed: Path, values: dict[str, Any], cwd: Path | None = None
) -> None:
    """Run the notebook with those of `values` that it takes. Progress bars go to the terminal."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    taken = {name: values[name] for name in parameters(notebook) if name in values}
    executed.parent.mkdir(parents=True, exist_ok=True)
    try:
        result = papermill.execute_notebook(
            str(notebook), str(executed), taken, kernel_name="python3",
            execution_timeout=CELL_SECONDS, progress_bar=False, request_save_on_cell_execute=False,
            cwd=cwd, log_output=True,
            stderr_file=sys.stderr if sys.stderr.isatty() else None,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )  # fmt: skip
    except papermill.PapermillExecutionError as error:
        raise TilmError(
            f"{notebook.stem} stopped: {error.evalue or error.ename} (see {executed})"
        ) from error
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


def _is_progress_bar(output: Any) -> bool:
    return output.get("name") == "stderr" and output.text.lstrip("\n").startswith(("\r", "\x1b[A"))
