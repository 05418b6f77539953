"""Whole jobs, from files to files, for any task. The command line is a thin layer over these."""
