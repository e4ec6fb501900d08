"""JAX's virtual TPU."""
