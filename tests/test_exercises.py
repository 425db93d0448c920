import re

import nbformat
import pytest
import torch

import tilm
from tilm.exercises import check
from tilm.exercises.checks import CHECKS
from tilm.study import course

CHECKED = re.compile(r'check\("([\d.]+)"')


def exercise_cells(path):
    cells = nbformat.read(path, 4).cells
    return [cell for cell in cells if "exercise" in cell.metadata.get("tags", [])]


def feedback(cell):
    return cell.outputs[-1]["data"]["text/plain"].split(": ")[1]


@pytest.mark.parametrize("path", course.notebooks(), ids=lambda path: path.stem)
def test_the_solutions_answer_the_same_exercises(path):
    """nbval holds the stored feedback to what the cells give today."""
    asked, solved = exercise_cells(path), exercise_cells(path.parent / "solutions" / path.name)
    assert 3 <= len(asked[::2]) <= 5
    assert [cell.source for cell in asked[::2]] == [cell.source for cell in solved[::2]]
    checked = []
    for blank, answer in zip(asked[1::2], solved[1::2], strict=True):
        assert CHECKED.findall(blank.source) == CHECKED.findall(answer.source)
        assert answer.outputs
        for number in CHECKED.findall(blank.source):
            assert (feedback(blank), feedback(answer)) == ("not answered yet.", "right.")
            assert "nbval-ignore-output" not in answer.metadata.tags
            checked.append(number)
    assert checked == [number for number in CHECKS if number.startswith(f"{int(path.name[:2])}.")]


@pytest.mark.parametrize("exercise", CHECKS)
@pytest.mark.parametrize("answer", [None, -7, "seven", [], float("nan"), lambda *_: 1 / 0, print])
def test_no_wrong_answer_passes_or_stops_the_notebook(exercise, answer):
    found = check(exercise, answer)
    assert not found and found.message.startswith("not yet. ")


class Averaging(torch.nn.Linear):
    def forward(self, history):
        return super().forward(history - history.mean(0))


@pytest.mark.parametrize(
    ("exercise", "answer", "cause"),
    [
        ("1.1", 13, "all the periods"),
        (
            "1.2",
            lambda w, texts: sum(w in t.lower() for t in texts) / len(texts),
            "not the letters",
        ),
        ("3.2", lambda w, b, centre, spread: (w / spread, b), "bias is off"),
        ("4.1", 1.04, "That is the loss"),
        ("4.2", lambda logits, t: logits.softmax(0) / t, "before the softmax"),
        ("4.3", lambda size, _: torch.nn.Linear(size, 15), r"not \(7, 4\)"),
        ("4.3", torch.nn.Linear(2, 2), "not an instance"),
        ("4.3", Averaging, "other rows"),
        ("5.2", lambda s, rng: tilm.Stream(rng.permutation(s.numbers), s.texts), "split up"),
        ("6.3", ["graph mining", "web search ranking", "web search"], "same score"),
    ],
)
def test_a_usual_mistake_is_named(exercise, answer, cause):
    assert re.search(cause, check(exercise, answer).message)


def test_the_papers_generator_passes():
    assert check("4.3", tilm.InfluenceGenerator)
