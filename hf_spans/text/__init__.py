"""Character spans, words and windows. Knows no model."""
