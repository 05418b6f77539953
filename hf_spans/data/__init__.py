"""Files in and out: reading, column roles, row checks, folds, writing."""
