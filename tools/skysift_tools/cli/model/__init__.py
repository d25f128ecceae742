"""`skysift model`: make the detector, and measure it."""
