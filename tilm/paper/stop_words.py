"""Function words, which say nothing of a text's topic."""

from collections.abc import Collection
from functools import cache

import stopwordsiso

from tilm.paper.text import tokenize
from tilm.support.errors import check_choice, check_texts

# Short on purpose: common lists also drop "computer", "system" and "search".
_ENGLISH = """
    a about above across after again against all almost along also am among an and another any are
    aren around as at based be because been before behind being below between beyond both but by
    can cannot could couldn d did didn do does doesn doing don down during each even ever every few
    for from further get gets got had has have having he her here hers him his how i if in into is
    isn it its itself just ll m many may me might more most much must my no nor not now of off on
    once one only onto or other our out over own per re s same she should so some still such t than
    that the their them then there these they this those through to too toward towards under until
    up upon us use using ve versus very via vs was wasn we were what when where whether which while
    who whom whose why will with within without won would yet you your
"""
ENGLISH = frozenset(_ENGLISH.split())
# A language is taken to be present if its function words make up this share of all words.
TELLING_SHARE = 0.08

StopWords = str | Collection[str] | None


@cache
def _of_language(code: str) -> frozenset[str]:
    # Only entries that are one word as we split them: the halves of a phrase may carry meaning.
    entries = map(tokenize, stopwordsiso.stopwords(code))
    return ENGLISH if code == "en" else frozenset(words[0] for words in entries if len(words) == 1)


def check_stop_words(wanted: StopWords) -> str | frozenset[str] | None:
    """A language's ISO 639-1 code, or the words to add. None leaves the choice open."""
    if wanted is None:
        return None
    if isinstance(wanted, str):
        return check_choice("stop_words", wanted, sorted(stopwordsiso.langs()))
    return frozenset(tokenize(" ".join(check_texts("stop_words", wanted))))


def choose_stop_words(wanted: StopWords, counts: dict[str, int]) -> frozenset[str]:
    """One language's; or those of the languages in `counts`, and any listed. `[]` means none."""
    given = check_stop_words(wanted)
    if isinstance(given, str):
        return _of_language(given)
    if given is None:
        return _of_the_languages_in(counts)
    return given | _of_the_languages_in(counts) if given else given


def _of_the_languages_in(counts: dict[str, int]) -> frozenset[str]:
    languages = sorted(stopwordsiso.langs())
    chosen, enough = ENGLISH, TELLING_SHARE * sum(counts.values())
    while True:
        new = [_of_language(code) - chosen for code in languages]
        covered = [sum(counts[word] for word in words & counts.keys()) for words in new]
        if max(covered) <= enough:
            return chosen
        chosen |= new[covered.index(max(covered))]
