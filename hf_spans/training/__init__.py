"""The Trainer, its arguments and sampler, and resumable runs over folds."""
