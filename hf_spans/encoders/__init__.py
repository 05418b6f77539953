"""Encoders that are trained from scratch. Each is one file, and gives `last_hidden_state` as a Hub encoder does."""
