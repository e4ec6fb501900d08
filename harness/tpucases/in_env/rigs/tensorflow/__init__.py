"""The rigs of TensorFlow's cases."""
