"""A user's JAX script on the virtual TPU."""

from .hooks import install

__all__ = ["install"]
