"""WordPiece: rare words are spelled from commoner pieces, as in "token ##iz ##ation"."""

import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from tilm.support.errors import TilmError
from tilm.support.progress import progress

SPECIAL_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[NL]"]
PAD, UNK, CLS, SEP, MASK, NL = range(len(SPECIAL_PIECES))
MOST_CHARACTERS_STUDIED = 30_000_000  # more would hardly change the pieces
TEXTS_AT_ONCE = 2000
LINE_BREAK = re.compile(r"\r\n?|\n")


def _tokenizer(pieces: Sequence[str]) -> Tokenizer:
    tokenizer = Tokenizer(
        models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]")
    )
    tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


class Pieces:
    def __init__(self, names: Sequence[str]) -> None:
        if list(names[: len(SPECIAL_PIECES)]) != SPECIAL_PIECES:
            raise TilmError(
                "pieces must begin with the special pieces; give a model's pieces.names."
            )
        self.names, self._tokenizer = list(names), _tokenizer(names)
        self._tokenizer.add_special_tokens(["[MASK]", "[NL]"])

    @classmethod
    def train(cls, texts: Sequence[str], size: int) -> "Pieces":
        studied = texts[:: 1 + sum(map(len, texts)) // MOST_CHARACTERS_STUDIED]
        tokenizer = _tokenizer([])
        # The trainer numbers the "##" letters in no fixed order and breaks ties by those numbers.
        # Handing them over in order makes it repeat itself.
        examples = " ".join(f"a{letter}" for letter in set().union(*studied))
        words = tokenizer.pre_tokenizer.pre_tokenize_str(
            tokenizer.normalizer.normalize_str(examples)
        )
        fixed = sorted({f"##{letter}" for word, _ in words for letter in word[1:]})
        trainer = trainers.WordPieceTrainer(
            vocab_size=size, special_tokens=SPECIAL_PIECES + fixed, show_progress=False
        )
        tokenizer.train_from_iterator(studied, trainer)
        numbers = tokenizer.get_vocab()
        return cls(sorted(numbers, key=numbers.__getitem__))

    def encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        encoded = []
        starts = range(0, len(texts), TEXTS_AT_ONCE)
        for start in progress("word pieces", len(starts), starts):
            block = [
                LINE_BREAK.sub(" [NL] ", text) for text in texts[start : start + TEXTS_AT_ONCE]
            ]
            encoded += [
                np.array(text.ids, np.int32) for text in self._tokenizer.encode_batch_fast(block)
            ]
        return encoded

    def split(self, text: str) -> list[str]:
        return [self.names[piece] for piece in self.encode([text])[0]]

    def __len__(self) -> int:
        return len(self.names)
