"""From the files of a user to each place at which they use a name of a framework. Nothing is run."""
