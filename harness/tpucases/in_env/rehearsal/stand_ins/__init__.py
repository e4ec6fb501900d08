"""What a script is given in place of the data, the weights and the platform that this machine lacks.

Each stand-in is one module with `install(session)`. It waits for its library with `session.after_import`, and calls
`session.stand_in` whenever it is used.
"""
