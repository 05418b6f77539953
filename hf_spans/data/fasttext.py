"""fastText's lines: `__label__sauce __label__cheese How much starch?`"""

import io
import re
from typing import Any

SUFFIXES = (".ft", ".fasttext", ".valid")
_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]?")


def looks_like_fasttext(text: str) -> bool:
    return (
        text.lstrip().startswith("__label__") or _LABEL.search(text[:100_000].lstrip().partition("\n")[0]) is not None
    )


def fasttext_rows(text: str) -> dict[int, dict[str, Any]]:
    """Each line's `text` and `label`: a list if any line has several. Labels may stand anywhere in their line."""
    lines = {
        number: line.rstrip("\n") for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()
    }
    labels = {number: _LABEL.findall(line) for number, line in lines.items()}
    has_several = any(len(own) > 1 for own in labels.values())
    return {
        number: {
            "text": _LABEL.sub("", line).strip(),
            "label": labels[number] if has_several else "".join(labels[number]),
        }
        for number, line in lines.items()
    }
