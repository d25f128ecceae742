"""The capture stage: a source to frames."""
