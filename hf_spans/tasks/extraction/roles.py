"""The fields of a row."""

from hf_spans.data.columns import Role

TEXT = Role("text", ("text", "context", "tweet", "sentence", "review", "content"))
QUERY = Role("query", ("query", "sentiment", "question"))
ANSWER = Role("answer", ("answer", "selected_text", "span"))
