"""The fields of a row, and which of them a file or a model has."""

from collections.abc import Callable, Mapping

from hf_spans.data.columns import TEXT, Role
from hf_spans.data.problems import DataError

QUERY = Role("query", ("query", "question", "sentiment"))
ANSWER = Role("answer", ("answer", "answers", "selected_text", "span", "answer_text"), is_nested=True)
START = Role("start", ("answer_start", "start"), is_nested=True)
END = Role("end", ("answer_end", "end"), is_nested=True)
PIECES = Role("pieces", ("pieces",), is_nested=True)

# Two texts, also under the names of AI CUP 2022. A single letter means too many things to count anywhere else.
FIRST_TEXT = TEXT._replace(usual_columns=(*TEXT.usual_columns, "q"))
SECOND_TEXT = Role("second_text", ("second_text", "r"))
STANCE = QUERY._replace(usual_columns=(*QUERY.usual_columns, "stance", "s"))
FIRST_ANSWER = ANSWER._replace(usual_columns=(*ANSWER.usual_columns, "q'"))
SECOND_ANSWER = Role("second_answer", ("second_answer", "second_answers", "r'"), is_nested=True)


def input_roles(trained_on: Mapping[str, str], has: Callable[[Role], bool]) -> tuple[Role, ...]:
    """Those that a model was trained on, or for a new model those that the data `has`."""

    def is_used(role: Role) -> bool:
        return role.name in trained_on if trained_on else has(role)

    is_pair = is_used(SECOND_ANSWER) or is_used(Role(SECOND_TEXT.name, ()))
    texts, query = ((FIRST_TEXT, SECOND_TEXT), STANCE) if is_pair else ((TEXT,), QUERY)
    return (*texts, query) if is_used(query) else texts


def target_roles(inputs: tuple[Role, ...], has: Callable[[Role], bool]) -> tuple[Role, ...]:
    """An answer comes as text, as offsets, or as both."""
    if SECOND_TEXT in inputs:
        return FIRST_ANSWER, SECOND_ANSWER
    offsets = tuple(filter(has, (START, END, PIECES)))
    offsets_suffice = PIECES in offsets or (START in offsets and END in offsets)
    return offsets if offsets_suffice and not has(ANSWER) else (ANSWER, *offsets)


def refuse_predictions_beside_labels(has: Callable[[Role], bool]) -> None:
    """`predict` adds `answer` and `score` to a labelled file, and `answer` is the first name that is looked for."""
    if all(has(Role("any", names)) for names in (("answer",), ("score",), ANSWER.usual_columns[1:])):
        raise DataError("'answer' may hold a model's results, beside a column of labels. Name the --answer_column.")
