"""Write the video again with the tracks drawn on it."""

from pathlib import Path

import cv2
import numpy as np

from skysift.config import LIKELY_SCORE
from skysift.messages import Box, Detections
from skysift.outputs.video import VideoWriter

# Magenta is on no ground.
TRACK_BGR, DETECTION_BGR, INK_BGR = (255, 0, 255), (0, 230, 255), (255, 255, 255)


class AnnotatedVideo:
    def __init__(self, path: Path) -> None:
        self._video = VideoWriter(path)
        self._first_time: float | None = None

    def write(self, message: Detections, pixels: np.ndarray) -> None:
        if self._first_time is None:
            self._first_time = message.time
        self._video.write(annotated(pixels, message), message.time - self._first_time)

    def close(self) -> None:
        self._video.close()


def annotated(pixels: np.ndarray, message: Detections) -> np.ndarray:
    picture = pixels.copy()
    line = max(round(max(message.size) / 900), 1)

    def outline(box: Box, margin: int, colour: tuple[int, int, int], thickness: int) -> tuple[int, int]:
        """Clear of the person, so that the line does not hide what it marks."""
        x, y, w, h = map(round, box)
        cv2.rectangle(picture, (x - margin, y - margin), (x + w + margin, y + h + margin), colour, thickness)
        return x - margin, y - margin

    for detection in message.detections:
        if detection.score >= LIKELY_SCORE:
            outline(detection.bbox, 2 * line, DETECTION_BGR, 1)
    for track in message.tracks:
        x, y = outline(track.bbox, 5 * line, TRACK_BGR, line + 1)
        label, font = f"#{track.id} {track.score:.2f}", (cv2.FONT_HERSHEY_SIMPLEX, 0.3 + 0.2 * line)
        (width, height), below = cv2.getTextSize(label, *font, 1)
        x, y = max(min(x, message.size[0] - width - 4), 0), max(y, height + below + 2)
        cv2.rectangle(picture, (x - 1, y - height - below - 2), (x + width + 4, y), TRACK_BGR, cv2.FILLED)
        cv2.putText(picture, label, (x + 2, y - below), *font, INK_BGR, 1, cv2.LINE_AA)
    return picture
