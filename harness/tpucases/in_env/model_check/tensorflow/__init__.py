"""The part of `tpucases check` that runs in the user's own TensorFlow."""
