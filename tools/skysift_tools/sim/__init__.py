"""Simulated people, ground and flights."""
