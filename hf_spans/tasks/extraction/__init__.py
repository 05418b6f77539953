"""Span extraction: given a text and a query, point at the part of the text that answers it."""
