"""The virtual TPU: a framework's real TPU code, with the CPU in place of the chip."""
