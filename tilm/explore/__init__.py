"""A first look at a file of one's own, as notebook 11 takes it."""

from tilm.explore.plan import Plan
from tilm.explore.reading import read_own_file, short_errors, stop_words_in
from tilm.explore.topics import in_words, recurring, typical_texts

__all__ = [
    "Plan",
    "in_words",
    "read_own_file",
    "recurring",
    "short_errors",
    "stop_words_in",
    "typical_texts",
]
