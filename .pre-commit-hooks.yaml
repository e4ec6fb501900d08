- id: tpucases-scan
  name: tpucases scan
  description: List the names that a version of TensorFlow, Keras, tensorflow-addons or JAX lacks.
  entry: tpucases scan
  language: python
  types_or: [python, jupyter]
  require_serial: true # one process reads a module that several files import only once
- id: tpucases-fix
  name: tpucases scan --fix
  description: Rewrite the missing names that have one safe answer, and list the rest.
  entry: tpucases scan --fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
