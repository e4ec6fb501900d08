"""`scan`: which names a user's code needs (source/), and which of them a release lacks (releases/).

scan.py is the way in. Nothing is imported here, since `explain` takes only result.py and releases/.
"""
