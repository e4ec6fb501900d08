"""The rigs of JAX's cases."""
