"""Older than any release that tpucases builds for users: the last with contrib, and the oldest jaxlib on the index."""

from .recipes import Recipe, Request

OLD_TENSORFLOW = Recipe(
    "trials-tf-1.15.5", ("3.7",), lambda: Request(("tensorflow==1.15.5", "protobuf<3.21")), "0.6 GB"
)
_OLD_JAX_PINS = "jax==0.4.13", "jaxlib==0.4.13", "numpy==1.25.0", "scipy==1.11.1", "ml-dtypes==0.2.0"
OLD_JAX = Recipe("trials-jax-0.4.13", ("3.11", "3.10"), lambda: Request(_OLD_JAX_PINS), "0.6 GB")
