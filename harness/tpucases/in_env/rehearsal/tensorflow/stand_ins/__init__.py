"""The stand-ins for TensorFlow's files and records. They have the interface of those in `core`."""
