import os

import pytest
from playwright.sync_api import expect

import tilm
from tests import browser
from tilm.catalogue import MODELS

NASTY = "<script>window.hacked = 1</script> costs $5 or $\\frac{6 <img src=x onerror=hacked=1>"


def samples(sampler, side=0):
    return [match.sample for match in sampler.shown[side][1]]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_a_sampler(trained, name):
    sampler = tilm.year_sampler(trained(name), future=2, n=3)
    before = samples(sampler)
    sampler.period.value = 2007
    assert samples(sampler) != before and len(before) == 3
    assert "future: the data end in 2005" in sampler.output.value and not sampler.message.value
    assert sampler._repr_mimebundle_()["image/png"]


def test_every_control_has_its_effect(trained):
    sampler = tilm.year_sampler(trained("tilm"), trained("lstm"), trained("lstm"), period=2003)
    assert [name for name, _ in sampler.shown] == ["tilm", "lstm"]
    seen = [samples(sampler)]
    for control, value in (
        (sampler.temperature, 1.8),
        (sampler.count, 7),
        (sampler.prefix, "the web"),
        (sampler.left, "lstm 3"),
    ):
        control.value = value
        seen.append(samples(sampler))
    sampler.resample.click()
    assert len({tuple(texts) for texts in [*seen, samples(sampler)]}) == 6
    assert [text[:7] for text in samples(sampler)] == ["the web"] * 7


def test_a_topic_slider_steers_the_left_model_and_resets(themes):
    follower, leader, _ = themes
    model = tilm.train(follower, influence=leader, topics=3, window=1, epochs=10)
    sampler = tilm.year_sampler({"what if": model, "as it was": model}, n=30)
    before = samples(sampler)
    topic = model.topic_history(1912).iloc[0].idxmin()
    words = set(model.tracks[0].topics.top_words(10).loc[topic])
    for number, slider in enumerate(sampler.topics.children[0].sliders[0]):
        slider.value = 5 if number == topic else 0
    on_topic = [
        sum(text.split()[0] in words for text in texts) for texts in (before, samples(sampler))
    ]
    assert on_topic[1] > on_topic[0] + 10 and samples(sampler, side=1) == before
    sampler.reset.click()
    assert samples(sampler) == before


def test_copies_are_marked_with_their_year(trained, www):
    sampler = tilm.year_sampler(trained("replay"), trained("bigram"), period=2003)
    assert {(m.copied, m.origin, m.real == m.sample) for m in sampler.shown[0][1]} == {
        (True, "2002", True)
    }
    for match in sampler.shown[1][1]:
        past = www.until(2005).texts
        assert match.copied == tilm.copy_share([match.sample], past)
        assert tilm.time_aware_rouge([match.sample], [match.real]) == pytest.approx(
            tilm.time_aware_rouge([match.sample], past)
        )


def test_errors_show_in_the_widget(trained, monkeypatch):
    sampler = tilm.year_sampler(trained("replay"), trained("lstm"), period=2001)
    assert "no earlier texts" in sampler.output.value and samples(sampler, side=1)
    monkeypatch.setattr(trained("lstm"), "sample", lambda *a, **k: 1 / 0)
    sampler.period.value = 2002
    assert "ZeroDivisionError" in sampler.message.value
    monkeypatch.undo()
    sampler.period.value = 2003
    assert not sampler.message.value
    with pytest.raises(tilm.TilmError, match="trained models"):
        tilm.year_sampler("tilm")


@pytest.mark.slow
@pytest.mark.skipif(
    not browser.BROWSER and not os.environ.get("CI"), reason="no Chromium; TILM_BROWSER names one"
)
def test_in_a_browser(tmp_path):
    assert browser.BROWSER
    code = f"""
import tilm
www = tilm.load_stream("www").until(2005)
nasty = tilm.Stream([2001], [{NASTY!r}])
tilm.year_sampler(tilm.train(www, epochs=2), tilm.train(nasty, "replay"), n=3)
"""
    with browser.running(code, tmp_path / "mon cours été") as page:
        label, first = page.locator(".tilm-label"), page.locator(".tilm-sample").first
        expect.set_options(timeout=30_000)
        expect(label).to_have_text("2005")
        before = first.inner_text()
        page.locator(".tilm-period .noUi-handle").press("ArrowLeft")
        expect(label).to_have_text("2004")
        assert first.inner_text() != before

        browser.drag(page, page.locator(".tilm-period"), to=7 / 9)
        expect(label).to_have_text("2008")
        page.wait_for_timeout(1000)
        assert label.inner_text() == "2008"
        expect(page.get_by_text("history carried forward")).to_be_visible()

        assert page.locator(".tilm-sample").last.inner_text() == NASTY
        assert page.evaluate("window.hacked") is None
        page.locator(".tilm-prefix input").fill("zebra")
        expect(first).to_contain_text("zebra")
        expect(page.get_by_role("alert").filter(has_text="No text to replay")).to_be_visible()
