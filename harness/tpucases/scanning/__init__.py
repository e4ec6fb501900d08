"""Which names each release of a framework has, and which of them a user's code needs.

`scanning` is the way in. Nothing is imported here, since `explain` takes only its records and the table.
"""
