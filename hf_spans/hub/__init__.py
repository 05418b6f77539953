"""Model cards and uploads, from plain data."""
