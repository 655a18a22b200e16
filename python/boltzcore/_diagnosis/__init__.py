"""Whether a model matches its data."""
