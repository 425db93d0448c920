from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilm
from benchmarks import planted
from tilm.influence.evidence import LAGS, LONGEST_ODDS, Pair, Sides
from tilm.influence.significance import chance_of, holm
from tilm.influence.stories import find_stories
from tilm.influence.terms import Corpus, words_of
from tilm.plots.style import png

START = pd.Timestamp("2020-01-06")


def news(periods=60, rate=30, seed=0, unit="D"):
    """Made-up headlines: each story has four words of its own, and is told for a period or two."""
    rng, n = np.random.default_rng(seed), periods * rate
    story = rng.integers(n // 5, size=n)
    when = story * periods // (n // 5) + rng.binomial(1, 0.3, n)
    texts = [
        " ".join([*(f"s{s}x{word}" for word in rng.permutation(4)[:3]), *(f"w{w}" for w in filler)])
        for s, filler in zip(story, rng.zipf(1.5, (n, 3)) % 500, strict=True)
    ]
    return pd.DataFrame({"time": START + pd.to_timedelta(when, unit), "text": texts})


def found(frames, period="day", **options):
    return tilm.lead_lag(planted.pair(*frames, period), **options)


def first_row(frames, period="day", **options):
    return found(frames, period, **options).pairs.iloc[0]


@pytest.mark.parametrize("delays", [[1], [2], [4], [7], [10], [1, 2, 3, 4, 5]])
def test_a_planted_delay_is_found_and_timed(delays):
    row = first_row(planted.delay(news(), delays, np.random.default_rng(0)))
    assert (row["leader"], row["verdict"]) == ("leader", "leads")
    assert abs(row["lag"] - np.mean(delays)) <= 1 and row["low"] <= row["lag"] <= row["high"]


@pytest.mark.parametrize("statistic", ["stories", "words"])
def test_each_statistic_finds_it_alone(statistic):
    row = first_row(planted.delay(news(), [3], np.random.default_rng(0)), statistic=statistic)
    assert (row["leader"], row["lag"], row["verdict"]) == ("leader", 3, "leads")


@pytest.mark.parametrize(("unit", "period"), [("min", "minute"), ("h", "hour"), ("W", "week")])
def test_it_picks_the_finest_period_whatever_the_bins(unit, period):
    leader, follower = planted.split(news(unit=unit), np.random.default_rng(0))
    follower = planted.delayed(follower, [3], np.random.default_rng(0), unit)
    leads = found((leader, follower), "year")
    assert (leads.period, *leads.pairs.loc[0, ["leader", "lag"]]) == (period, "leader", 3)


def test_a_lead_out_of_reach_of_days_is_found_by_weeks():
    row = first_row(planted.delay(news(300, 8), [28], np.random.default_rng(0)))
    assert (row["leader"], row["verdict"]) == ("leader", "leads")
    assert row["low"] <= 28 <= row["high"] and abs(row["lag"] - 28) <= 4


@pytest.mark.parametrize("years", [1, 3, 5])
def test_titles_delayed_by_years(years):
    titles = tilm.load_stream("nips").frame.rename(columns={"period": "time"})
    leader, follower = planted.split(titles, np.random.default_rng(0))
    row = first_row((leader, follower.assign(time=follower["time"] + years)), "year")
    assert (row["leader"], row["verdict"]) == ("leader", "leads") and abs(row["lag"] - years) <= 1


def test_unequal_sizes_and_spans_with_empty_periods_and_a_stray_date():
    rng = np.random.default_rng(0)
    leader, follower = planted.split(news(120, 40), rng, share=0.1)
    leader = leader[(leader["time"].dt.day_of_week < 5) & (leader["time"] > "2020-02-01")]
    follower = planted.delayed(follower, [2], rng)
    follower.iloc[0, 0] = pd.Timestamp("1970-01-01")
    row = first_row((leader, follower))
    assert (row["leader"], row["lag"], row["verdict"]) == ("leader", 2, "leads")


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda frame, rng: planted.split(frame, rng),
        lambda frame, rng: planted.split(frame, rng, 1 / 11),
        planted.rhythms,
        lambda frame, rng: planted.drifting(40, rng, 3, steady=False),
        lambda frame, rng: planted.drifting(120, rng, 15, steady=False),
    ],
    ids=["halves", "a tenth", "rhythms", "drift", "long drift"],
)
def test_few_false_leads(make):
    rng, frame = np.random.default_rng(0), news(90, 15)
    assert sum(first_row(make(frame, rng))["verdict"] == "leads" for _ in range(200)) <= 10


def test_the_calendar_does_not_pass_for_a_lead():
    row = first_row(planted.alternate_days(news(400, 8), np.random.default_rng(0)))
    assert row["verdict"] == "too little data" and "different times of the week" in row["note"]


def test_the_verdict_tells_no_lead_from_too_little_data():
    rng = np.random.default_rng(0)
    assert first_row(planted.split(news(), rng))["verdict"] == "no lead found"
    thin = first_row(planted.split(news(20, 500).sample(120, random_state=0), rng))
    assert thin["verdict"] == "too little data" and "would take about" in thin["note"]
    apart = first_row((news(10), planted.delayed(news(10), [4000], rng)))
    assert apart["verdict"] == "too little data" and np.isnan(apart["lag"]) and apart["p"] == 1


@pytest.fixture(scope="module")
def three():
    """One real lead, and one stream apart. The leader has "U.S." and "C++" two days sooner."""
    rng, frame = np.random.default_rng(0), news()
    for name, days in (("U.S.", [10, 30, 50]), ("C++", [20, 40])):
        talked_of = (frame["time"] - START).dt.days.isin(days)
        frame.loc[talked_of, "text"] = f"({name}) " + frame["text"]
    streams = planted.pair(*planted.delay(frame, [2], rng))
    apart = news(seed=1)
    return streams | {
        "_$x^$": tilm.Stream(apart["time"], apart["text"].str.replace("s", "t"), "day")
    }


def test_what_travelled_and_the_texts_that_show_it(three):
    leads = tilm.lead_lag(three)
    assert leads.pairs["verdict"].tolist() == ["leads", "no lead found", "no lead found"]
    assert {"u.s.", "c++"} <= {word for term in leads.words["word"] for word in term.split()}
    assert len(leads.examples) == 5 and "leader leads follower by about 2 days" in repr(leads)
    for row in leads.examples.itertuples():
        assert (row.leader_time, row.leader_text) in three["leader"].frame.itertuples(index=False)
        assert row.follower_text in three["follower"].between(*[row.follower_time] * 2).texts
        assert row.follower_time > row.leader_time
    own = leads.strengths.query("leader == 'leader' and follower == 'follower'")
    assert own.set_index("lag")["strength"].idxmax() == 2
    figure = leads.plot()
    assert png(figure) and len(figure.axes) == 5
    plt.close(figure)


def test_the_order_of_the_streams_changes_nothing(three):
    backwards = dict(reversed(three.items()))
    assert tilm.lead_lag(three).pairs.equals(tilm.lead_lag(backwards).pairs)


@given(st.lists(st.tuples(st.integers(0, 20), st.text("ab +.@", max_size=8)), min_size=2))
def test_any_scraps_get_a_verdict(rows):
    frame = pd.DataFrame(
        [(START + pd.Timedelta(days=d), t) for d, t in rows], None, ["time", "text"]
    )
    row = first_row((frame[::2], frame[1::2]))
    assert row["verdict"] == "too little data" and row["note"] and 0 < row["p"] <= 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++, C# and GPT-4: the U.S. view", "c++ c# and gpt-4 the u.s. view"),
        ("U.S firms drop Node.js for .NET", "u.s. firms drop node.js for .net"),
        ("Well-known GPT-3.5 results.", "well known gpt-3.5 results"),
        ("RT @bbc: #Ebola news https://t.co/x1 bit.ly/2b", "ebola news"),
        ("Поиск 搜索", "поиск 搜 索"),
    ],
)
def test_names_stay_whole_and_links_go(text, words):
    assert words_of(text) == words.split()


@pytest.mark.parametrize(("part", "degree"), [("likeness", 0), ("swift", 2)])
def test_stories_and_evidence_agree_with_comparing_every_text_with_every_other(part, degree):
    rng, frame = np.random.default_rng(0), news(80, 6)
    corpus = Corpus.of(list(planted.pair(*planted.split(frame, rng, 0.3)).values()), None, 0)
    words = pd.Series(corpus.texts).str.get_dummies(" ").to_numpy()
    vectors = words * np.log((1 + len(words)) / words.sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosine = np.triu(vectors @ vectors.T, 1)
    stories = find_stories(corpus, np.timedelta64(100, "D"))
    assert np.allclose(stories.cosine, cosine[stories.earlier, stories.later], atol=1e-5)
    assert (stories.cosine > 0.5).sum() > 0.9 * (cosine > 0.5).sum() > 100

    days = (corpus.times - corpus.times[0]).astype("timedelta64[D]").astype(int)
    pair = Pair(corpus, stories, Sides(np.arange(len(days)), corpus.owners == 0, days))
    mix, beyond_the_trend = np.sqrt(1 / (1 / pair.sizes_a + 1 / pair.sizes_b)), []
    for uses, sizes in zip(pair.uses, (pair.sizes_a, pair.sizes_b), strict=True):
        rates = uses.toarray() / sizes[:, None]
        trends = np.polyfit(pair.periods, rates, degree, w=mix)
        beyond_the_trend.append(rates - np.vander(pair.periods, degree + 1) @ trends)
    a, b = beyond_the_trend
    expected = np.zeros(len(LAGS))
    for s, t in product(range(len(pair.periods)), repeat=2):
        if (lag := pair.periods[t] - pair.periods[s]) in LAGS:
            forward, backward = pair.sizes_a[s] * pair.sizes_b[t], pair.sizes_a[t] * pair.sizes_b[s]
            if max(forward, backward) <= LONGEST_ODDS * min(forward, backward):
                expected[lag == LAGS] += 2 / (1 / forward + 1 / backward) * a[s] @ b[t]
    assert np.allclose(getattr(pair.evidence, part)["words"].sum(axis=0), expected, 1e-3, 1e-2)


def test_p_agrees_with_trying_every_toss_and_holm_with_a_case_by_hand():
    shares = np.random.default_rng(0).normal(0.5, 1, (12, 5))
    shares /= np.linalg.norm(shares, axis=0)
    z = np.abs(shares.sum(axis=0)).max()
    every = np.abs(np.array(list(product([-1, 1], repeat=12))) @ shares).max(axis=1)
    assert chance_of(z, shares, 0) == pytest.approx((every >= z - 1e-9).mean(), rel=0.25)
    assert holm(np.array([0.03, 0.01, 0.04])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: tilm.lead_lag(s), "got 1 streams"),
        (lambda s: tilm.lead_lag([s, s]), "2 streams are named 'www'"),
        (lambda s: tilm.lead_lag(dict.fromkeys(range(51), s)), "from 2 to 50"),
        (lambda s: tilm.lead_lag(["a", "b"]), "must hold streams"),
        (lambda s: tilm.lead_lag({"a": s, "b": s}, "day"), "do not tell days apart"),
        (lambda s: tilm.lead_lag({"a": s, "b": s}, statistic="topics"), "both, stories, words"),
    ],
)
def test_bad_input_names_its_cause(call, message, www):
    with pytest.raises(tilm.TilmError, match=message):
        call(www)


def test_a_wire_service_leads_a_site_that_reprints_it(test_data):
    outlets = tilm.read_streams(test_data / "trials" / "health_news_tweets.csv", "month")
    row = tilm.lead_lag([outlets["foxnewshealth"], outlets["reuters_health"]]).pairs.iloc[0]
    assert (row["leader"], row["lag"], row["verdict"]) == ("reuters_health", 1, "leads")
