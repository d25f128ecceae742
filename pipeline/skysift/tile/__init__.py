"""The tile stage: how the camera moved, and where to look."""
