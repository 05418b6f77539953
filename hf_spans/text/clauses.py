"""Clauses: the stretches of text between punctuation marks and words of contrast."""

from itertools import pairwise

import regex

from hf_spans.text.spans import Span, is_quoted

_BORDER = regex.compile(
    r"""(?: (?!(?<=\d)[.,:]\d|\.\p{Ll}) [\p{Terminal_Punctuation}…~～()（）\r\n] \p{M}* )+
      | \s[-–—]+\s
      | (?=\b(?i:but|however|although|though|whereas)\b|但是|(?<!只)不过(?!瘾)|可是)""",
    regex.VERBOSE,
)
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{So}]")


def clause_spans(text: str) -> list[Span]:
    """Each clause without its closing marks. A text of marks alone is one clause, and a blank one has none.

    >>> text = "Soup was 4.50, but slow! 服务很慢但是很好吃"
    >>> [clause.of(text) for clause in clause_spans(text)]
    ['Soup was 4.50', 'but slow', '服务很慢', '但是很好吃']
    >>> clause_spans('"See yelp.com"')
    [Span(start=1, end=13)]
    """
    first, last = (1, len(text) - 1) if is_quoted(text) else (0, len(text))
    borders = [(first, first), *(match.span() for match in _BORDER.finditer(text, first, last)), (last, last)]
    between = (Span(start, end).trimmed(text) for (_, start), (end, _) in pairwise(borders))
    clauses = [clause for clause in between if _CONTENT.search(text, *clause)]
    return clauses or ([Span(0, len(text)).trimmed(text)] if text.strip() else [])
