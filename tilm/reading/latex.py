"""Plain text from a BibTeX field."""

import html
import re
import unicodedata

from pylatexenc.latex2text import LatexNodes2Text

_LATEX = LatexNodes2Text()


def plain_text(field: str) -> str:
    text = re.sub(r'"\s*#\s*"', "", html.unescape(field))  # "joined " # "strings"
    text = re.sub(r"(?<=\w)\\_", " ", text)
    # The decoder would drop these with their arguments.
    text = re.sub(r"\\(mbox|texttt|textsf|textup|textmd)\b|\\((?:La)?TeX)\b", r"\2", text)
    text = re.sub(r"\\unicode\{(\d{1,6})\}", lambda code: chr(int(code[1])), text)
    for _ in range(2):  # dblp escapes once more the LaTeX that authors typed
        if "\\" not in text:  # most fields; the decoder is slow
            text = re.sub("[{}]", "", text)
            break
        # A bare % would start a comment, and a bare & would vanish.
        text = _LATEX.latex_to_text(re.sub(r"(?<!\\)([%&])", r"\\\1", text))
        if re.search(r"\$|\\\(|\\backslash|\\textbackslash", field):
            text = re.sub(r"[_^]", "", text)  # flatten formulas: L_1 is L1
    return " ".join(unicodedata.normalize("NFC", text).split())
