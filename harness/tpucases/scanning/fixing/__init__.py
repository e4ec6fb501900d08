"""`scan --fix`: rewrite the missing names that have one safe answer.

fixing.py is the way in. What to write comes from the tables of advice and of moved names (plans.py). The places are
found in the syntax tree, and only the characters there are changed (edits.py, stored.py).
"""
