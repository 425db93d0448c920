"""`lead_lag`: its speed, the leads that it finds and invents, and the text that it needs."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import tilm
from benchmarks import planted, timing
from benchmarks.inputs import DATA

SPANS = (15, 21, 30, 42, 60, 85, 120, 170, 240, 340)  # days
VARIED = [1, 2, 3, 4, 5]
GRANGER_LAGS = 5


def dated(name, since="2000"):
    frame = pd.read_csv(DATA / "trials" / name, keep_default_na=False, parse_dates=["date"])
    return frame.rename(columns={"date": "time"}).query("time >= @since")


def sources():
    if not DATA.is_dir():
        print("TILM_TEST_DATA is not set, and the trials of lead_lag need its texts.")
        return {}
    return {
        "Hacker News": dated("hacker_news_2015_2016.csv"),
        "health tweets": dated("health_news_tweets.csv", since="2014"),
    }


def titles(venue):
    frame = pd.read_csv(DATA / "titles" / f"{venue}.csv")
    return frame.rename(columns={"year": "time", "title": "text"})


def first_row(frames, period="day", **options):
    return tilm.lead_lag(planted.pair(*frames, period), **options).pairs.iloc[0]


def is_found(row):
    return row["verdict"] == "leads" and row["leader"] == "leader"


def many_texts(count, streams, days, rng):
    """Real texts with two words changed, dealt out to streams that are up to three days apart."""
    real = pd.concat([*sources().values(), *map(titles, tilm.VENUES)])["text"].tolist()
    words = [word for text in real for word in text.split()]
    rows = np.sort(rng.integers(len(real), size=count))
    texts = []
    for row, draws in zip(rows, rng.integers(len(words), size=(count, 4)), strict=True):
        own = real[row].split()
        own[draws[0] % len(own)], own[draws[1] % len(own)] = words[draws[2]], words[draws[3]]
        texts.append(" ".join(own))
    owners, texts = rng.integers(streams, size=count), np.array(texts, dtype=object)
    times = np.datetime64("2012-01-01") + rows * days // len(real) + owners % 4
    return {
        f"stream {n}": tilm.Stream(times[owners == n], texts[owners == n], "month")
        for n in range(streams)
    }


def leads_speed():
    if not sources():
        return
    for count, streams in ((200_000, 3), (200_000, 16), (2_000_000, 3), (2_000_000, 16)):
        given = many_texts(count, streams, 1461, np.random.default_rng(0))
        name = f"{count:,} texts, {streams} streams"
        timing.alone("lead_lag", name, partial(tilm.lead_lag, given))


def report(name, trials):
    """`trials` are (first row, true lag)."""
    found = [(row, lag) for row, lag in trials if is_found(row)]
    timing.row(
        name,
        f"{len(found)} of {len(trials)} found",
        f"{sum(row['verdict'] == 'leads' for row, _ in trials) - len(found)} reversed",
        f"{sum(abs(row['lag'] - lag) <= 1 for row, lag in found)} within one period",
        f"{sum(row['low'] <= lag <= row['high'] for row, lag in found)} in the interval",
    )


def leads_found():
    rng, fixed = np.random.default_rng(1), [[lag] for lag in range(1, 11)]
    for (name, frame), days in zip(sources().items(), (240, 60), strict=False):
        for what, plant, span, delays in (
            ("delay of 1 to 10", planted.delay, days, 4 * fixed),
            ("varied delay", planted.delay, days, 20 * [VARIED]),
            ("retold, 1 to 10", planted.retelling, 60, 4 * fixed),
            ("retold, varied", planted.retelling, 60, 40 * [[1, 2, 3]]),
            ("retold, 1 to 10", planted.retelling, 30, 4 * fixed),
            ("retold, varied", planted.retelling, 30, 40 * [[1, 2, 3]]),
        ):
            trials = [
                (first_row(plant(planted.window(frame, span, rng), each, rng)), np.mean(each))
                for each in delays
            ]
            report(f"{name}, {span} days, {what}", trials)
    if sources():
        trials = []
        for venue in ("nips", "sigir", "icml", "cvpr"):
            for each in fixed:
                leader, follower = planted.split(titles(venue), rng)
                frames = leader, planted.delayed(follower, each, rng, unit=None)
                trials.append((first_row(frames, "year"), each[0]))
        report("titles of four venues, delay of 1 to 10 years", trials)
        outlets = tilm.read_streams(DATA / "trials" / "health_news_tweets.csv", "day")
        print(*tilm.lead_lag(outlets).sentences(most=20), sep="\n")


def leads_false(trials=200):
    rng = np.random.default_rng(2)

    def count(name, make, period="day"):
        false = sum(first_row(make(), period)["verdict"] == "leads" for _ in range(trials))
        timing.row(name, f"{false} false leads in {trials}", f"{false / trials:.1%}")

    def part():
        return planted.window(frames[rng.integers(2)], int(rng.choice([30, 60, 120])), rng)

    frames = list(sources().values())
    if frames:
        count("halves", lambda: planted.split(part(), rng))
        count("one ten times the other", lambda: planted.split(part(), rng, 1 / 11))
        count("different weekly rhythms", lambda: planted.rhythms(part(), rng))
        count("on different days of the week", lambda: planted.alternate_days(part(), rng))
        count("one shrinks as the other grows", lambda: planted.handover(part(), rng))
        venues = [titles(venue) for venue in ("kdd", "sigir", "www")]
        count(
            "a venue's titles, half or a tenth",
            lambda: planted.split(venues[rng.integers(3)], rng, rng.choice([0.5, 1 / 11])),
            "year",
        )

    def drifting(days, steady):
        return planted.drifting(days, rng, rng.choice([3, 15, 300]), steady)

    for steady, name in ((True, "steady drift"), (False, "random drift")):
        for days in (60, 120):
            count(f"{name}, {days} days", partial(drifting, days, steady))
        yearly = partial(drifting, 140, steady)
        count(f"{name}, 20 years", lambda make=yearly: planted.weeks_as_years(make()), "year")


def granger_p(cause, effect):
    """F-tests on (periods, topics) shares: the best single topic, or all in one regression."""

    def lagged(shares):
        return [shares[GRANGER_LAGS - lag : -lag] for lag in range(1, GRANGER_LAGS + 1)]

    def f_test(topics):
        y = centred[0][:, topics].ravel()
        x = np.column_stack([each[:, topics].ravel() for each in centred[1:]])
        own, both = (y - part @ np.linalg.lstsq(part, y)[0] for part in (x[:, :GRANGER_LAGS], x))
        freedom = len(y) - x.shape[1] - len(topics)
        if freedom < 1:
            return 1.0
        f = (own @ own - both @ both) / GRANGER_LAGS / (both @ both / freedom)
        return stats.f.sf(f, GRANGER_LAGS, freedom)

    columns = [effect[GRANGER_LAGS:], *lagged(effect), *lagged(cause)]
    centred, n = [each - each.mean(axis=0) for each in columns], cause.shape[1]
    # The shares add up to 1, so the last topic holds nothing new.
    return 2 * min(n * min(f_test([topic]) for topic in range(n)), f_test(list(range(n - 1))))


def granger_finds(frames, topics):
    """It has an easier job than ours: five lags to try, and topics fitted on all the source."""
    shares = [topics.shares_of(stream) for stream in planted.pair(*frames).values()]
    leader, follower = (each.to_numpy() for each in shares[0].align(shares[1], join="inner"))
    if len(leader) <= 2 * GRANGER_LAGS:
        return False
    forward, backward = granger_p(leader, follower), granger_p(follower, leader)
    return 2 * forward < 0.05 and forward < backward


def days_needed(frame, plant, finds, trials):
    """The span at which four leads in five are found. Every method meets the same streams."""
    before, rate_before = SPANS[0] / 1.4, 0.0
    for days in SPANS:
        rng = np.random.default_rng(days)
        delays = (trials // 6) * [[1], [2], [3], [5], [1, 2, 3], VARIED]
        rate = np.mean([finds(plant(planted.window(frame, days, rng), d, rng)) for d in delays])
        if rate >= 0.8:
            needed = np.interp(0.8, [rate_before, rate], [before, days])
            texts = needed * len(frame) / frame["time"].nunique()
            return f"{needed:.0f} days, {round(texts, -2):,.0f} texts"
        before, rate_before = days, rate
    return f"{rate:.0%} found in {days} days"


def leads_text(trials=30):
    for name, frame in sources().items():
        topics = tilm.fit_topics(tilm.Stream(frame["time"], frame["text"]))
        methods = {
            statistic: lambda frames, s=statistic: is_found(first_row(frames, statistic=s))
            for statistic in ("both", "stories", "words")
        }
        methods["Granger"] = partial(granger_finds, topics=topics)
        for plant in (planted.delay, planted.retelling):
            needs = [f"{how}: {days_needed(frame, plant, methods[how], trials)}" for how in methods]
            timing.row(f"{name}, {plant.__name__}", *needs)
