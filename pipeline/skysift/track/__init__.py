"""The track stage: detections to tracks."""
