"""Saving and loading models. docs/saving.md describes the format."""

from typing import Any

from ._model_file import FilePath, damaged, newer, read_model_file, write_model_file
from ._tree import Decoder, Encoder, UnknownClassError

# A file names its classes, so none of these may be renamed without a migration.
_CLASSES: dict[str, type] = {}


class Saveable:
    """A class whose instances can be written to a model file, which stores their ``__dict__``."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("boltzcore."):
            _CLASSES[cls.__name__] = cls

    def save(self, path: FilePath) -> None:
        """Write the model, with all that it needs to train on, to a file for `boltzcore.load`.

        The write is atomic: if it fails or is killed, an earlier file at `path` stays whole.
        """
        encoder = Encoder(_CLASSES)
        write_model_file(path, encoder.encode(self, type(self).__name__), encoder.tensors)


def load(path: FilePath) -> Any:
    """The model that ``save`` wrote to `path`. No code from the file runs.

    Raises ValueError, saying which, if the file is damaged, foreign or from a newer boltzcore.
    """
    document, tensors = read_model_file(path)
    try:
        model = Decoder(_CLASSES, tensors).decode(document["model"])
    except UnknownClassError as error:
        raise newer(path, document, f"a class {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError) as e:
        raise damaged(path, f"its model is malformed: {e!r}") from None
    if not isinstance(model, Saveable):
        raise damaged(path, "it holds no model")
    return model
