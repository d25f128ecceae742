"""The classical rivals of the two networks."""
