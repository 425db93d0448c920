import re

import pytest

import tilm
from tilm.support.files import KIT

PAGES = [KIT / "README.md", *sorted((KIT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
@pytest.mark.slow
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
    assert examples
    exec("\n".join(examples), {})


def test_the_reference_has_every_public_name():
    reference = (KIT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in tilm.__all__ if not getattr(tilm, name) or name not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^:)#]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
