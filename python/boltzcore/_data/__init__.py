"""What users pass in, checked: matrices, images, labels and ratings."""
