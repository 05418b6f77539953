"""The score of one prediction against its reference."""


def word_jaccard(reference: str, prediction: str) -> float:
    """Shared words over all words, lower-cased and split at whitespace. Two empty strings score 0.5, as on Kaggle."""
    expected, found = set(reference.lower().split()), set(prediction.lower().split())
    all_words = expected | found
    return len(expected & found) / len(all_words) if all_words else 0.5
