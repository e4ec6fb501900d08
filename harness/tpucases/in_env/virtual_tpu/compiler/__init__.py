"""Google's TPU compiler (libtpu), in a process of its own."""
