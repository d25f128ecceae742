"""The speed benchmark, against a sliced-inference peer."""
