"""Document classification: one label for a text, or several."""
