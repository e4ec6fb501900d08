"""From a log as people have it, of any size and format, to a short excerpt in clean text."""
