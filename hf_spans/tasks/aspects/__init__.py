"""Aspect sentiment: for each of a fixed list of aspects, a label and the clause that it rests on."""
