"""`check`, for a model on JAX."""
