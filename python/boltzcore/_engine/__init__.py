"""An RBM as plain arrays, and the calls into the core that use it without changing it."""
