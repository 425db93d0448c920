"""Imports point one way, as the table in docs/development.md has it."""

import ast
import re
from graphlib import TopologicalSorter

from tilm.support.files import KIT


def imports():
    """Each module, and the package's modules that it imports anywhere."""
    found = {}
    for path in (KIT / "tilm").rglob("*.py"):
        name = ".".join(path.relative_to(KIT).with_suffix("").parts).removesuffix(".__init__")
        froms = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
        found[name] = {n.module for n in froms} | {
            f"{n.module}.{a.name}" for n in froms for a in n.names
        }
    del found["tilm"], found["tilm.__main__"]  # the public names, and the way in
    return {name: used & found.keys() for name, used in found.items()}


def test_no_module_imports_from_a_later_row_of_the_table():
    layout = (KIT / "docs" / "development.md").read_text("utf-8").split("## Layout")[1]
    rows = re.findall(r"^\|[^|]+\|([^|]+)\|", layout.split("\n## ")[0], re.M)
    rank = {name: i for i, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)}
    upwards = [
        (name, other)
        for name, used in imports().items()
        for other in used
        if rank[other.split(".")[1]] > rank[name.split(".")[1]]
    ]
    assert upwards == []


def test_paper_knows_nothing_of_the_rest():
    used = {other for name, others in imports().items() if ".paper" in name for other in others}
    assert {name.split(".")[1] for name in used} == {"paper", "support"}


def test_there_is_no_cycle():
    graph = {
        name: {other for other in used if not name.startswith(f"{other}.")}
        for name, used in imports().items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
