"""Which names each release of a framework has, and what is known of a name that it lacks."""
