"""Models whose units interact in pairs."""
