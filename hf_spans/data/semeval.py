"""The XML of SemEval's aspect tasks and of MAMS, as one row a sentence."""

from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from hf_spans.data.limits import TOO_DEEP, is_too_deep
from hf_spans.data.problems import DataError

_CONFLICT = "conflict"  # SemEval's own name for an aspect that is both praised and blamed.


def semeval_sentences(name: str, content: str) -> list[dict[str, Any]]:
    """Each sentence has its `text`, any `id`, and in a labelled file `aspects`: the polarity of each category in it."""
    try:
        root = ElementTree.fromstring(content)
    except ParseError as error:
        raise DataError(f"{name} is not well-formed XML: {error}.") from error
    except DefusedXmlException as error:
        raise DataError(f"{name} declares XML entities, which are not expanded. Write their text out.") from error
    if is_too_deep(root, list):
        raise DataError(f"{name} {TOO_DEEP}.")
    sentences = list(root.iter("sentence"))
    if not sentences:
        raise DataError(f"{name} has no <sentence> elements, as SemEval's and MAMS's files have.")
    rows = []
    for sentence in sentences:
        aspects: dict[str, str] = {}
        for opinion in sentence.iterfind(".//*[@category]"):
            category, polarity = opinion.get("category"), opinion.get("polarity", "")
            aspects[category] = polarity if aspects.get(category, polarity) == polarity else _CONFLICT
        identity = {"id": sentence.get("id")} if "id" in sentence.attrib else {}
        rows.append(
            identity
            | {
                "text": "".join(each for text in sentence.iterfind("text") for each in text.itertext()),
                "aspects": aspects,
            }
        )
    is_labelled = any(row["aspects"] for row in rows)
    return rows if is_labelled else [{key: row[key] for key in row if key != "aspects"} for row in rows]
