"""Data-parallel training: each worker trains on its share, and the models are averaged."""
