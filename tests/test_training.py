import numpy as np
import pytest
import torch
from torch import nn

import tilm
from tests.conftest import rewritten
from tilm.catalogue import MODELS
from tilm.datasets.made_up import made_up_streams
from tilm.study.protocols import Experiment


@pytest.mark.parametrize("name", MODELS)
def test_a_forecast_does_not_change_with_the_future(www, icml, name):
    def forecast(target, other):
        settings = {"model": name, "influence": [target, other], "topics": 3, "device": "cpu"}
        _, model = Experiment(name, target, 2004, 0, settings).run()
        written = model.sample(2004, 20, history=[target, other])
        real = www.between(2004, 2004)
        return written, name == "replay" or model.word_scores(
            real, history=[target, other]
        ).to_dict()

    assert forecast(www, icml) == forecast(rewritten(www, 2004), rewritten(icml, 2004))


def test_a_forecast_does_change_with_the_past(www, icml):
    gammas = [
        tilm.train(www.until(2003), influence=other, topics=3, epochs=1).influence_vector(2004)
        for other in (icml, rewritten(icml, 2003))
    ]
    assert not np.allclose(*gammas)


def test_influence_is_found_where_there_is_some():
    follower, leader, placebo = made_up_streams(years=60, seed=1)
    past, future = follower.until(1950), follower.between(1951, 1960)

    def perplexity(model, source):
        trained = tilm.train(past, model, source, topics=3, window=1, epochs=5)
        return trained.perplexity(future, history=source)

    to_beat = 0.97 * perplexity("lstm", follower)
    assert perplexity("tilm", leader) < to_beat < perplexity("tilm", placebo)


def test_history_is_carried_forward_and_says_so(trained, www, icml):
    model = trained("tilm")
    with pytest.warns(tilm.CarriedForwardWarning, match="ends at 2005"):
        frozen = model.influence_vector(2009)
        assert np.array_equal(frozen, model.influence_vector(2030))
        assert not np.allclose(frozen, model.influence_vector(2009, history=icml))
    observed = model.influence_vector(2007, history=[www, icml])
    assert np.array_equal(
        observed, model.influence_vector(2007, history=[www, rewritten(icml, 2007)])
    )
    assert not np.allclose(
        observed, model.influence_vector(2007, history=[www, rewritten(icml, 2006)])
    )


def test_an_earlier_influence_gives_the_first_period_a_history(www, icml):
    model = tilm.train(www.between(2003, 2004), influence=icml, topics=3, epochs=1)
    expected = tilm.fit_topics(icml.until(2004), 3).shares.loc[2000:2002]
    assert np.allclose(model.topic_history(2003), expected)


def test_the_papers_settings_are_the_defaults(www):
    model = tilm.train(www, epochs=1)
    shapes = {name: tuple(p.shape) for name, p in model.network.named_parameters()}
    assert shapes["influence_generator.hidden.weight"] == (256, 3 * 15)
    assert shapes["sequence_generator.lstm.weight_ih_l0"] == (4 * 256, 256 + 15)
    assert model.influence_vector(2003).shape == (15,)


def test_the_raw_history_is_an_option(www):
    model = tilm.train(www, topics=3, epochs=1, standardise=False)
    assert np.allclose(model.extractor([2005])[0], model.topic_history(2005).to_numpy().ravel())


def test_the_two_readings_of_random_influence(trained):
    periods, rng = np.array([2004, 2004, 2005, 2020]), np.random.default_rng(0)
    for name, distinct in (("rilstm", [0, 1, 2, 3]), ("period-vector", [0, 0, 2, 2])):
        vectors = trained(name).history_of(2020, rng)(periods).tolist()
        assert [vectors.index(vector) for vector in vectors] == distinct


def test_epochs_are_chosen_on_the_latest_texts(www):
    model = tilm.train(www, "lstm", device="cpu")
    assert model.epochs == np.argmin(model.trial_perplexities) + 1 < len(model.trial_perplexities)
    trial = tilm.train(www.until(2005), "lstm", epochs=model.epochs, device="cpu")
    assert trial.perplexity(www.between(2006, 2006)) == min(model.trial_perplexities)
    assert model.losses == tilm.train(www, "lstm", epochs=model.epochs, device="cpu").losses


def test_training_leaves_the_callers_random_numbers_alone(www):
    state = torch.get_rng_state()
    tilm.train(www, "period-vector", epochs=1)
    assert torch.equal(state, torch.get_rng_state())


class Broken(nn.Linear):
    def forward(self, history):
        return super().forward(history) * float("nan")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt"}, "choose one of replay"),
        ({"epochs": 0}, "epochs"),
        ({"standardise": "false"}, "True or False"),
        ({"min_count": 10**5}, "lower min_count"),
        ({"device": "mps"}, "auto, cpu"),
        ({"device": "cuda:99"}, "CUDA devices"),
        ({"influence": "icml"}, "must hold streams"),
        ({"influence": tilm.Stream([2030], ["a"])}, "does not overlap"),
        ({"influence": tilm.Stream([1950], ["a"])}, "does not overlap"),
        ({"influence": tilm.Stream(["2001-01"], ["a"], "month")}, "same period"),
        ({"influence_generator": lambda a, b: nn.Linear(a, 2)}, "make it return"),
        ({"influence_generator": nn.Linear(9, 15)}, "not an instance"),
        ({"influence_generator": Broken}, "diverged"),
    ],
)
def test_bad_settings(www, options, message):
    with pytest.raises(tilm.TilmError, match=message):
        tilm.train(www, **{"epochs": 1, "topics": 3} | options)


def test_one_period_needs_epochs(www):
    with pytest.raises(tilm.TilmError, match="give epochs="):
        tilm.train(www.until(2001))


def test_the_default_device_comes_from_the_environment(www, monkeypatch):
    monkeypatch.setenv("TILM_DEVICE", "cuda:99")
    with pytest.raises(tilm.TilmError, match="CUDA"):
        tilm.train(www, "lstm")
