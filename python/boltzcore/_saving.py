"""Model files."""


class Saveable:
    """A class whose instances can be written to a model file."""
