"""The oldest releases for each job. The harness reads this too, so it imports no TensorFlow."""

from .versions import Oldest

FOR_VIRTUAL_TPU = Oldest("The virtual TPU", "TensorFlow", "2.15", "--tf")
FOR_EXPORT = Oldest("Exporting a step", "TensorFlow", "2.6", "--tf")
