"""`check`, for a model on TensorFlow."""
