"""What a rehearsal adds to TensorFlow."""

from .hooks import install

__all__ = ["install"]
