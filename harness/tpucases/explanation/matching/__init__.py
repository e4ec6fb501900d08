"""From an error to the cases whose wordings fit it."""
