"""What all tasks share: the registry, and the base config, model, processor and pipeline."""
