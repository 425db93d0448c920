"""Pairs of streams whose lead, or lack of one, is known. A frame has `time` and `text`."""

import numpy as np
import pandas as pd

import tilm


def pair(first, second, period="day"):
    return {
        "leader": tilm.Stream(first["time"], first["text"], period),
        "follower": tilm.Stream(second["time"], second["text"], period),
    }


def window(frame, days, rng):
    spare = (frame["time"].max() - frame["time"].min()).days + 1 - days
    start = frame["time"].min() + pd.Timedelta(days=int(rng.integers(max(spare, 0) + 1)))
    return frame[frame["time"].between(start, start + pd.Timedelta(days=days), inclusive="left")]


def split(frame, rng, share=0.5):
    """`share` may be one number, or one for each text."""
    first = rng.random(len(frame)) < share
    return frame[first], frame[~first]


def delayed(frame, delays, rng, unit="D"):
    """Each text by one of the `delays`. Times that are years take no unit."""
    delay = rng.choice(delays, len(frame))
    return frame.assign(time=frame["time"] + (pd.to_timedelta(delay, unit) if unit else delay))


def delay(frame, delays, rng):
    leader, follower = split(frame, rng)
    return leader, delayed(follower, delays, rng)


def retelling(frame, delays, rng):
    """Two undelayed halves. The second also retells a twentieth of the first, half reworded."""
    leader, follower = split(frame, rng)
    words = " ".join(frame["text"]).split()

    def reworded(text):
        own = text.split()
        for place in rng.permutation(len(own))[: (len(own) + rng.integers(2)) // 2]:
            own[place] = words[rng.integers(len(words))]
        return " ".join(own)

    retold = leader.sample(frac=0.05, random_state=rng)
    retold = delayed(retold.assign(text=retold["text"].map(reworded)), delays, rng)
    return leader, pd.concat([follower, retold])


def rhythms(frame, rng):
    """One takes nearly all of Monday to Wednesday, and the other nearly all the rest."""
    shares = np.array([0.95, 0.9, 0.8, 0.2, 0.1, 0.05, 0.05])
    return split(frame, rng, shares[frame["time"].dt.day_of_week])


def alternate_days(frame, rng):
    return split(frame, rng, frame["time"].dt.day_of_week < 3)


def handover(frame, rng):
    """One shrinks as the other grows."""
    return split(frame, rng, 0.9 - 0.8 * frame["time"].rank(pct=True))


def weeks_as_years(frames):
    """Few periods with many texts each, in which drift stands far above the noise."""
    start = min(frame["time"].min() for frame in frames)
    return [frame.assign(time=2000 + (frame["time"] - start).dt.days // 7) for frame in frames]


def drifting(days, rng, themes, steady):
    """Made-up texts. Each stream's mix of themes moves by itself: steadily, or as a random walk."""
    frames = []
    for _ in range(2):
        steps = rng.normal(size=(1 if steady else days, themes)) / (days if steady else days**0.5)
        logits = rng.normal(size=themes) + 2 * np.broadcast_to(steps, (days, themes)).cumsum(axis=0)
        day = rng.integers(days, size=30 * days)
        theme = (logits[day] + rng.gumbel(size=(len(day), themes))).argmax(axis=1)
        words = theme[:, None] * 1000 + rng.integers(3000 // themes, size=(len(day), 6))
        texts = [" ".join(f"w{word}" for word in text) for text in words]
        times = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
        frames.append(pd.DataFrame({"time": times, "text": texts}))
    return frames
