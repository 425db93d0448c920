"""What was written, without the HTML that exports put around it."""

import html
import re
from html.entities import html5

import pandas as pd

BLOCKS = "p|br|div|li|ul|ol|h[1-6]|blockquote|pre|tr|td|img|hr"
INLINE = "a|b|i|u|em|strong|span|sub|sup|inf|scp|code|small|font|italic|bold|tex"
# Only a tag that is closed shows HTML: "vector<int>" and "the <div> element" are plain text.
SIGN_OF_HTML = re.compile(rf"</(?:{BLOCKS}|{INLINE}|\w+:[\w-]+)>|<br ?/?>|<img \w+=|^<p>", re.I)
UNSEEN = re.compile(r"<(script|style)\b[^<>]*>[^<]*</\1>", re.I)
BLOCK_TAG = re.compile(rf"</?(?:\w+:)?(?:{BLOCKS})\b[^<>]*>", re.I)
TAG = re.compile(r"</?[a-z!][^<>]*>", re.I)
ENTITY = re.compile(r"&(#\d+;|#x[\da-fA-F]+;|\w+;)")
PLACEHOLDER = (
    r"\[ ?(?:deleted(?: by user)?|removed(?: by \w+)?|no title(?: available)?|"
    r"no abstract available|not available) ?\]\.?"
)


def without_markup(texts: pd.Series) -> pd.Series:
    marked = texts.str.contains("[<&]").to_numpy(bool)
    if not marked.any():
        return texts
    return texts.mask(marked, texts[marked].map(_plain))


def _plain(text: str) -> str:
    if SIGN_OF_HTML.search(text):
        text = BLOCK_TAG.sub(" ", UNSEEN.sub(" ", text))
        text = " ".join(TAG.sub("", text).split())
    return ENTITY.sub(_character, text).strip()


def _character(entity: re.Match[str]) -> str:
    """Only whole names count: `html.unescape` alone would find "&sect" in "&section;"."""
    name = entity[1]
    return html.unescape(entity[0]) if name.startswith("#") else html5.get(name, entity[0])


def is_placeholder(texts: pd.Series) -> pd.Series:
    """What a source writes where it has no text, such as "[deleted]"."""
    found = texts.str.startswith("[")  # which rules out most at once
    found[found] = texts[found].str.lower().str.fullmatch(PLACEHOLDER).to_numpy(bool)
    return found
