"""Clauses: the stretches of text between punctuation marks and words of contrast."""

from itertools import pairwise

import regex

from hf_spans.text.spans import Span

_BORDER = regex.compile(
    r"""(?: (?!(?<=\d)[.,:]\d) [\p{Terminal_Punctuation}…~～()（）\r\n] \p{M}* )+
      | \s[-–—]+\s
      | (?=\b(?i:but|however|although|though|whereas|yet)\b|但是|不过|可是)""",
    regex.VERBOSE,
)
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{So}]")


def clause_spans(text: str) -> list[Span]:
    """Each clause without its closing marks. A text of marks alone is one clause, and a blank one has none.

    >>> text = "Soup was 4.50, but slow! 服务很慢但是很好吃"
    >>> [clause.of(text) for clause in clause_spans(text)]
    ['Soup was 4.50', 'but slow', '服务很慢', '但是很好吃']
    """
    borders = [(0, 0), *(match.span() for match in _BORDER.finditer(text)), (len(text), len(text))]
    between = (Span(start, end).trimmed(text) for (_, start), (end, _) in pairwise(borders))
    clauses = [clause for clause in between if _CONTENT.search(text, *clause)]
    return clauses or ([Span(0, len(text)).trimmed(text)] if text.strip() else [])
