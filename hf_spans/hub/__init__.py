"""Model cards, from plain data."""
