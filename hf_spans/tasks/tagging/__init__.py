"""Span tagging: words to labelled spans."""
