"""Modal questions. Each returns its answer, and the caller acts on it."""
