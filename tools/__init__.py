"""Scripts that make the samples, the generated docs and the pictures."""
