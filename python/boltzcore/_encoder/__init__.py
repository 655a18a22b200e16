"""From images to sparse codes."""
