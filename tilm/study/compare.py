"""`compare`: any models on any streams, by any metrics. This file checks what was asked."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import tilm
from tilm.catalogue import METRICS, MODELS, VARIANTS, Variant
from tilm.paper.streams import Stream, Streams, check_streams
from tilm.study.batch import checked_device
from tilm.study.comparison import Comparison, OwnMetric, carry_out, score_with
from tilm.study.design import PROTOCOLS, Design
from tilm.study.protocols import BESIDE_THE_METRICS
from tilm.study.significance import FEWEST_SEEDS
from tilm.support.errors import TilmError, check_choice, check_seed, check_whole

USUAL_MODELS = ("bigram", "lstm", "tilm")
MOST_FITS = 20_000
Models = Sequence[str] | Mapping[str, str | Mapping[str, Any]]


def compare(
    streams: Streams,
    models: Models = USUAL_MODELS,
    metrics: Mapping[str, OwnMetric] | None = None,
    protocols: Sequence[str] = ("forecast",),
    test_periods: int = 3,
    seeds: int = FEWEST_SEEDS,
    *,
    seed: int = 0,
    epochs: int = 40,
    device: str | None = None,
) -> Comparison:
    """Fit and score each model on each stream, and judge each pair; see docs/compare.md.

    `models` is a list of names, or maps a label to a name or to arguments of `train`. A metric maps
    (samples, references) to a number, and higher is better. `epochs` is the fitted protocol's.
    """
    listed = check_streams("streams", streams)
    _check_distinct("streams", [stream.name for stream in listed])
    design = Design(
        streams=listed,
        models={stream.name: _models(models, stream, listed, device) for stream in listed},
        protocols=_protocols(protocols),
        test_periods=check_whole("test_periods", test_periods, 1, 1000),
        seed=check_seed(seed),
        seeds=check_whole("seeds", seeds, 1, 100),
        epochs=check_whole("epochs", epochs, 1, 1000),
        pool=listed,
    )
    periods = sum(test_periods if each == "forecast" else 1 for each in design.protocols)
    if sum(map(len, design.models.values())) * periods * seeds > MOST_FITS:
        raise TilmError(f"That takes over {MOST_FITS:,} fits; compare less at a time.")
    return carry_out(design, _metrics(metrics or {}, listed[0]))


def arguments_for(name: str, own: Stream, others: Sequence[Stream]) -> dict[str, Any]:
    """The arguments of `train` that a model's name stands for."""
    name = check_choice("model", name, [*MODELS, *VARIANTS])
    variant = VARIANTS.get(name, Variant(name))
    arguments: dict[str, Any] = {"model": variant.model, **variant.settings}
    if "external" in variant.sources and not others:
        raise TilmError(f"{name} needs a second venue or stream; give one that is not {own.name}.")
    if MODELS[variant.model].reads_history:
        sources = {"own": [own], "external": others}
        arguments["influence"] = [each for part in variant.sources for each in sources[part]]
    return arguments


def _models(
    models: Any, stream: Stream, streams: Sequence[Stream], device: str | None
) -> dict[str, dict[str, Any]]:
    if isinstance(models, str):
        models = [models]
    if not isinstance(models, Collection) or len(models) == 0:
        raise TilmError("models must be a list of names, or a dict of arguments of train by label.")
    if not isinstance(models, Mapping):
        names = [check_choice("A model", name, [*MODELS, *VARIANTS]) for name in models]
        _check_distinct("models", names)
        models = {name: name for name in names}
    others = [each for each in streams if each is not stream]
    checked = {}
    for label, given in models.items():
        given = _arguments(label, {"model": given} if isinstance(given, str) else given, stream)
        name = check_choice("model", given.pop("model", "tilm"), [*MODELS, *VARIANTS])
        external = others
        if name in VARIANTS and "external" in VARIANTS[name].sources:
            external = given.pop("influence", others)
        arguments = arguments_for(name, stream, external) | given
        checked[label] = arguments | {"device": checked_device(given.get("device") or device)}
    return checked


def _arguments(label: Any, given: Any, stream: Stream) -> dict[str, Any]:
    if not isinstance(label, str) or not isinstance(given, Mapping):
        raise TilmError(
            f"models has {label!r}: {given!r}; give a label, and then a name or a dict of "
            'arguments of train, such as "gru": {"sequence_generator": Gru}.'
        )
    arguments = {name: value for name, value in given.items() if value is not None}
    if arguments.keys() - {"model"}:  # names alone need no import of torch
        allowed = list(inspect.signature(tilm.train).parameters)
        allowed = [name for name in allowed if name not in ("stream", "on_epoch")]
        for name in arguments:
            check_choice(f"An argument of {label}", name, allowed)
    if "seed" in arguments:
        check_seed(arguments["seed"])
    if "influence" in arguments:
        arguments["influence"] = check_streams("influence", given["influence"], stream.calendar)
    return arguments


def _protocols(protocols: Any) -> list[str]:
    listed = protocols if isinstance(protocols, list | tuple) and protocols else [protocols]
    return list(dict.fromkeys(check_choice("A protocol", each, PROTOCOLS) for each in listed))


def _metrics(metrics: Any, stream: Stream) -> dict[str, Callable]:
    if not isinstance(metrics, Mapping):
        raise TilmError('metrics must be a dict, such as {"distinct2": distinct2}.')
    for name, metric in metrics.items():
        if not isinstance(name, str) or not callable(metric):
            raise TilmError(f"metrics has {name!r}; give a name and a function for each.")
        if name in METRICS or name in BESIDE_THE_METRICS:
            raise TilmError(f"{name} is one of the kit's own metrics; give yours another name.")
        score_with(name, metric, stream.texts[:50], stream.texts[-50:])  # fail before any fit
    return dict(metrics)


def _check_distinct(what: str, names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise TilmError(f"Two {what} are named {name!r}; pass a dict, with a key for each.")
