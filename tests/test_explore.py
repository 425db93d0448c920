import numpy as np
import pandas as pd
import pytest

import tilm
from tilm import explore
from tilm.paper.streams import without_links


def posts(first, last, n, name="posts", suffix=""):
    titles = tilm.load_stream("nips").texts[:n]
    days = pd.date_range(first, last, periods=n).normalize()
    return tilm.Stream(days, [title + suffix for title in titles], "month", name)


def plan_of(*streams, **options):
    return explore.Plan({stream.name: stream for stream in streams}, **options)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("RT @bbc: Flu is back https://t.co/a1?b=2 via @who", "Flu is back"),
        ("See www.example.org/a, bit.ly/1x or write to a.b@example.org", "See or write to"),
        ("TCP/IP and/or Node.js/React @ 5 a.m.", "TCP/IP and/or Node.js/React @ 5 a.m."),
    ],
)
def test_links_and_handles_go_and_nothing_else(text, left):
    assert without_links(text) == left


def test_no_step_sees_a_link_and_the_forecast_sees_no_part_of_a_period():
    plan = plan_of(posts("2015-09-16", "2016-09-10", 2000, suffix=" http://t.co/x @user"))
    steps = [*plan.for_topics, *plan.for_forecast]
    assert not [text for stream in steps for text in stream.texts if "@" in text or "t.co" in text]
    assert plan.for_forecast[0].periods[[0, -1]].astype(str).tolist() == ["2015-10", "2016-08"]
    assert plan.notes == ["Links and handles were taken out of 2,000 of the texts."]


def test_what_is_too_small_or_too_late_is_named_and_left_out():
    plan = plan_of(
        posts("2015-01-01", "2015-12-31", 1000, "main"),
        posts("2015-11-01", "2015-12-31", 400, "late"),
        posts("2015-02-01", "2015-10-31", 300, "source"),
        posts("2015-05-01", "2015-05-03", 3, "stray"),
        posts("1970-01-01", "1970-01-01", 1, "mistyped"),
    )
    assert (plan.table().filter(like="used") > 0).sum(axis=1).tolist() == [3, 2, 3, 0, 0]
    assert [stream.name for stream in plan.for_forecast] == ["main", "source"]
    assert [note.split(": ")[-1] for note in plan.notes] == ["1 of the texts.", "stray.", "late."]
    assert plan_of(posts("2015-01-01", "2015-02-28", 500)).for_forecast == []


def test_a_sample_is_of_the_size_asked_for_and_is_announced():
    stream = posts("2015-01-01", "2015-12-31", 6000)
    small, large = (plan_of(stream, forecast_words=words) for words in (5000, 10**6))
    (sample,) = small.for_forecast
    assert sum(len(tilm.tokenize(text)) for text in sample.texts) == pytest.approx(5000, rel=0.1)
    assert sample.counts.min() > 0.8 * sample.counts.max()
    assert f"{len(sample)} of 6,000" in small.notes[0] and large.notes == []
    assert small.wait() != large.wait()


def test_errors_name_the_notebooks_own_parameters(tmp_path):
    (tmp_path / "a.csv").write_text("Held,Decision\n2015-01-01,Budget passed\n")
    with pytest.raises(tilm.TilmError, match="text_column=") as error:
        explore.read_own_file(tmp_path / "a.csv")
    assert " text=" not in str(error.value)
    assert len(explore.read_own_file(tmp_path / "a.csv", "auto", "Decision", "Held")["a"]) == 1
    with pytest.raises(tilm.TilmError, match="target is 'x'; choose one of posts"):
        plan_of(posts("2015-01-01", "2015-12-31", 100), target="x")


def test_the_stop_words_parameter():
    assert [explore.stop_words_in(each) for each in ("", "de", "web", "says, new")] == [
        None,
        "de",
        ["web"],
        ["says", "new"],
    ]


def test_real_themes_recur_and_topics_of_noise_do_not(themes):
    words = np.random.default_rng(0).integers(200, size=(1500, 5))
    noise = tilm.Stream([2000] * 1500, [" ".join(f"w{w}" for w in text) for text in words])
    for stream, recur in ((themes[0], True), (noise, False)):
        fits = [tilm.fit_topics(stream, 3, seed) for seed in (0, 1)]
        assert explore.recurring(*fits).tolist() == [recur] * 3
