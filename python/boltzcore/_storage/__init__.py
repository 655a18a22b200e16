"""The states of models, and the files that hold them. docs/saving.md describes the format."""
