"""The exercises that have one right answer, by notebook and number."""

from math import log
from typing import Any

import numpy as np

import tilm
from tilm.exercises.marking import Mark, function, number, require, result_of, same

TITLES = ["web search", "web mining", "graph mining", "image search"]


def _absorbed_scaling(absorb: Any) -> None:
    rng = np.random.default_rng(0)
    weight, bias, centre = rng.normal(size=(3, 4)), rng.normal(size=3), rng.random(4)
    spread = rng.random(4) + 0.1
    found = result_of(absorb, weight.copy(), bias.copy(), centre, spread)
    require(len(found) == 2, "Return two arrays: the new weights and the new bias.")
    require(
        same(found[0], weight / spread),
        "The weights are off. Standardising divides each input by its spread, and each column of "
        "the weights meets one input.",
    )
    require(
        same(found[1], bias - (weight / spread) @ centre),
        "The weights are right and the bias is off. What do the new weights make of the centre?",
    )


def _temperature(cool: Any) -> None:
    import torch

    logits = torch.tensor([2.0, 1.0, -1.0])
    function(
        ((logits, 1.0), logits.softmax(0).numpy(), "At 1 it is the plain softmax."),
        ((logits, 0.5), (2 * logits).softmax(0).numpy(), "Divide the logits, before the softmax."),
    )(cool)


def _influence_generator(factory: Any) -> None:
    import torch

    require(not isinstance(factory, torch.nn.Module), "Pass the class itself, not an instance.")
    for history_size, size in ((45, 15), (6, 4)):
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            generator, history = factory(history_size, size), torch.randn(7, history_size)
        require(isinstance(generator, torch.nn.Module), "The class must inherit from nn.Module.")
        gamma = result_of(generator.eval(), history)
        require(
            gamma.shape == (7, size),
            f"A history of shape (7, {history_size}) gives {tuple(gamma.shape)}, not (7, {size}). "
            "Each period needs a row of influence_size numbers.",
        )
        require(
            gamma.requires_grad and list(generator.parameters()),
            "It has nothing to learn. Make its layers in __init__, and keep them on self.",
        )
        require(gamma.std(0).max() > 1e-6, "Every period gets the same γ; use the history.")
        require(
            same(generator(history[:1]), gamma[:1].detach()),
            "A period's γ depends on the other rows, which may be its future. Keep the rows apart.",
        )


def _shuffled_years(shuffle: Any) -> None:
    years = np.repeat(np.arange(2001, 2013), np.arange(1, 13))
    stream = tilm.Stream(years, [f"{year} text {i}" for i, year in enumerate(years)])
    found = result_of(shuffle, stream, np.random.default_rng(0))
    require(isinstance(found, tilm.Stream), "Return a tilm.Stream(periods, texts).")
    require(sorted(found.texts) == sorted(stream.texts), "Keep every text, once.")
    moved = {(int(text[:4]), year) for year, text in found.frame.itertuples(index=False)}
    require(len(moved) == 12, "A year's texts were split up. Shuffle the years, not the texts.")
    require({new for _, new in moved} == set(years), "Use each of the old years exactly once.")
    require(any(old != new for old, new in moved), "Every text is still in its own year.")


def _order_matters(order: Any) -> None:
    written = ["web search ranking", "web search", "graph mining"]
    real = ["web search engines", "image search", "mining large graph data"]
    require(sorted(order) == sorted(written), "Give the three texts of `written`, in a list.")
    require(
        not same(tilm.time_aware_rouge(order, real), tilm.time_aware_rouge(written, real)),
        "That order gives the same score. Which two samples want the same title?",
    )


def _read_by_month(stream: Any) -> None:
    require(isinstance(stream, tilm.Stream), "Give the stream that tilm.read_stream returns.")
    require(
        stream.calendar.unit == "month", f"It is binned by {stream.calendar.unit}; set period=."
    )
    require("Budget passed" in stream.texts, "These texts are from another column; set text=.")
    require(len(stream.periods) == 2, "Day and month are swapped; look at date_order=.")


CHECKS: dict[str, Mark] = {
    "1.1": number(
        13 - 4,
        "List the quarters from the first text's to the last text's.",
        {
            0: "An empty period stays in the timeline.",
            13: "That is all the periods. Four of them hold a text.",
            16 - 4: "The timeline starts at the first text's quarter and ends at the last's.",
        },
    ),
    "1.2": function(
        (("web", TITLES), 1 / 2, "Divide the texts that use the word by all the texts."),
        (("web", ["The Web.", "graphs"]), 1 / 2, "tilm.tokenize deals with case and punctuation."),
        (
            ("web", ["websites", "web"]),
            1 / 2,
            "Look for the word among the words, not the letters.",
        ),
        (("web", ["web to web", "graphs"]), 1 / 2, "A text counts once, however often it has it."),
    ),
    "2.1": number(
        1.1 / 1.2,
        "Add α to each topic's count, and divide by the total.",
        {1: "That leaves out α.", 1 / 1.2: "The word's own topic gets α too."},
        within=0.01,
    ),
    "2.2": function(
        (("web", "search", TITLES), 0, "These meet as often as chance has it."),
        (("web", "search", ["web search", "graphs"]), 1, "Divide by minus the log of P(v, w)."),
        (("graph", "mining", TITLES), log(2) / log(4), "Each P is a share of the texts."),
    ),
    "3.1": number(
        (45 + 1) * 256 + (256 + 1) * 15,
        "W1 is 256 by r·n, and W2 is K by 256.",
        {
            45 * 256 + 256 * 15: "That leaves out the biases.",
            (15 + 1) * 256 + (256 + 1) * 15: "The history holds r periods of n shares each.",
        },
    ),
    "3.2": _absorbed_scaling,
    "4.1": number(
        64 ** (1 / 4),
        "Take the mean of minus the logs, then the exponential.",
        {
            log(64) / 4: "That is the loss. The perplexity is its exponential.",
            64: "That sums the logs. Take their mean.",
            4 / 1.875: "That averages the probabilities. Average their logs.",
        },
        within=0.03,
    ),
    "4.2": _temperature,
    "4.3": _influence_generator,
    "5.1": number(
        0.75 * 2 / 3 / 9,
        "It gets one portion of what the discount has saved after 'web'.",
        {0.75 * 2 / 3: "That is all that is saved. It is shared out in nine portions."},
        within=0.005,
    ),
    "5.2": _shuffled_years,
    "6.1": number(
        (1 * 1 * 0.1 * 0.1) ** (1 / 4),
        "Multiply the four orders' shares, and take the fourth root.",
        {
            1: "Two words have no 3-gram and no 4-gram to match.",
            0: "An order with no match counts as 0.1 matches.",
            0.55: "That is the plain mean. BLEU takes the geometric one.",
        },
        within=0.006,
    ),
    "6.2": function(
        (("web search", "web search"), 1, "Twice the common length, over both lengths together."),
        (("web search", "web image search now"), 4 / 6, "The common words may have gaps."),
        (("search web", "web search"), 2 / 4, "The common words must keep their order."),
        (("x a b c", "a b c x"), 6 / 8, "The first match may not be the best; try both ways."),
    ),
    "6.3": _order_matters,
    "7.1": number(
        2 * 3 * 15,
        "Each stream gives r periods of n shares.",
        {3 * 15: "That is one stream, and TILM-CI has two.", 2 * 15: "That is one period."},
    ),
    "7.2": number(
        10 ** (4 / 5),
        "The theme now costs nothing.",
        {
            10: "The end marker is a fifth prediction, and it is certain.",
            (3 * 10**4) ** (1 / 5): "That still pays for guessing the theme.",
            0.8 * log(10): "That is the loss. The perplexity is its exponential.",
        },
        within=0.05,
    ),
    "8.1": number(
        0.6 / 1.4,
        "Triple it, and divide by the new total.",
        {0.6: "The shares no longer add up to 1."},
        within=0.01,
    ),
    "8.2": function(
        (("web search", TITLES), 2, "A copy shares all its words."),
        (("graph mining at scale", TITLES), 2, "Take the best of all the titles."),
        (("deep mining", TITLES), 0, "Count from the first word, and stop at a difference."),
        (("web searching", TITLES), 1, "Compare whole words."),
    ),
    "9.1": number(
        0.7 * 0.01 + 0.2 * 0.5,
        "Weigh each probability by its λ, and add.",
        {0.51 / 3: "That gives all three the same weight.", 0.51: "That leaves out the weights."},
        within=0.004,
    ),
    "9.2": function(
        (([0, 0], 1.0), 2, "A text of the newest period counts as 1."),
        (([0, 1, 2], 1.0), 1 + 1 / 2 + 1 / 4, "Add the weights of all the texts."),
        (([4], 2.0), 1 / 4, "The weight halves once in each half-life."),
    ),
    "10.1": number(
        1000 * 0.15 * 0.8,
        "First choose the places, and then mask a share of those.",
        {150: "Not every chosen piece is masked.", 800: "The 80% is of the chosen pieces only."},
    ),
    "10.2": function(
        ((["deep", "web"],), "deep web", "Put a space between words."),
        ((["token", "##iz", "##ation", "works"],), "tokenization works", "## continues a word."),
    ),
    "11.1": number(
        3,
        "Count the dropped rows in the report above, and think about the new one.",
        {2: "With the day first, the new row has a 25th month.", 4: "A blank line is not a row."},
    ),
    "11.2": _read_by_month,
}
