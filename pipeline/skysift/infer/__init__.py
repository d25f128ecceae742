"""The infer stage: tiles to detections."""
