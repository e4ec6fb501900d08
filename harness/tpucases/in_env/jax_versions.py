"""The oldest releases for each job. The harness reads this too, so it imports no JAX."""

from .versions import Oldest

FOR_VIRTUAL_TPU = Oldest("The virtual TPU", "JAX", "0.5", "--jax")
