"""Which names each release of a framework has, and which of them a user's code needs."""
