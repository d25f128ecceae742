"""A seeded search flight over ground with people on it, and the truth about each frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from skysift import boxes
from skysift.messages import Box
from skysift.outputs.video import QUICK, VideoWriter
from skysift_tools.sim.figure import POSTURES, Posture, pose_figure, random_figure, random_stance, walking
from skysift_tools.sim.render import View, paste, render
from skysift_tools.sim.terrain import terrain

# The ground repeats after this many pixels. The flight crosses it at a slant, so each pass is over another strip.
GROUND_PX = 3072
FIELD_OF_VIEW_DEG = 60.0  # across the frame's width
# Where the flight starts: a hillside in the Dinaric Alps.
START_LAT, START_LON, M_PER_DEGREE = 43.95, 16.55, 111_200.0
WALKING_M_S, STRIDE_M = 1.2, 1.4
# The airframe's wander, as (amplitude, period in seconds).
SWAY_M, YAW_DEG, CLIMB_SHARE = (1.5, 9.0), (6.0, 11.0), (0.06, 13.0)
ZOOM_PERIOD_S, PAN_PERIOD_S = 6.0, 2.5
# Paths that cross pass about this close, and a tree's crown has a radius in this range.
MEETING_M, CROWN_M = 0.25, (0.9, 1.8)
CROWN_TINT = (0.45, 0.7, 0.5)
# With less of their box in the open, a person is hidden and is not in the truth.
LEAST_VISIBLE = 0.3


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    size: tuple[int, int] = (1280, 720)
    fps: float = 15
    seconds: float = 20
    people_in_view: float = 2  # on average
    crossing_s: float = 5  # for the ground to pass from the top of the frame to the bottom
    px_per_m: float = 30
    zoom: float = 0  # how far the lens zooms in and out, as the log of its scale
    pan: float = 0  # how far the gimbal swings to each side, as a share of the frame's width
    together: int = 1  # with more, people walk, and so many paths cross at each place
    cover: bool = False  # people walk, and each passes under a tree


class Pose(msgspec.Struct):
    """The camera looks straight down. Yaw is the bearing of the frame's top edge."""

    time: float
    lat: float
    lon: float
    height_above_ground_m: float
    yaw_deg: float
    pitch_deg: float = -90.0
    field_of_view_deg: float = FIELD_OF_VIEW_DEG


class TruePerson(msgspec.Struct):
    id: int
    bbox: Box
    posture: Posture
    lat: float
    lon: float


class Truth(msgspec.Struct):
    frame: int
    pose: Pose
    people: list[TruePerson]


class _Person:
    """Places are in the ground's pixels: x east, y south."""

    def __init__(self, rng: np.random.Generator, number: int, place: np.ndarray, passed_s: float, plan: Plan) -> None:
        self.id, self.passed_s = number, passed_s
        self.posture = "walk" if plan.together > 1 or plan.cover else POSTURES[number % len(POSTURES)]
        self._figure, self._stance = random_figure(rng), random_stance(rng, self.posture)
        self._place, self._heading_deg = place, rng.uniform(0, 360)
        self._velocity = _ahead(self._heading_deg) * WALKING_M_S * plan.px_per_m * (self.posture == "walk")

    def place(self, time_s: float) -> np.ndarray:
        return self._place + self._velocity * (time_s - self.passed_s)

    def draw(self, pixels: np.ndarray, at: np.ndarray, time_s: float, yaw_deg: float, view: View) -> np.ndarray:
        stance = walking(2 * np.pi * time_s * WALKING_M_S / STRIDE_M) if self.posture == "walk" else self._stance
        return paste(pixels, render(pose_figure(self._figure, stance, self._heading_deg - yaw_deg), view), *at)


class Flight:
    def __init__(self, plan: Plan, ground: np.ndarray | None = None) -> None:
        """`ground` is a picture to fly over in place of procedural terrain."""
        self.plan = plan
        self.frames = round(plan.seconds * plan.fps)
        rng = np.random.default_rng(plan.seed)
        # People are drawn from a slant, as most of a wide lens sees them.
        self._view = View(plan.px_per_m, 30, rng.uniform(0, 360), rng.uniform(40, 65), rng.uniform(0.45, 0.75))
        if ground is None:
            ground, clear = terrain(rng, GROUND_PX, self._view)
        else:
            clear = np.ones(ground.shape[:2], np.uint8)
        # The lens's blur.
        self._ground = cv2.GaussianBlur(ground, (3, 3), 0.6)
        self._course_deg = rng.uniform(15, 30) + 90 * rng.integers(4)

        self._people: list[_Person] = []
        self._crowns: list[tuple[np.ndarray, float]] = []
        places_in_view = plan.people_in_view / plan.together
        for number in range(round(places_in_view * plan.seconds / plan.crossing_s)):
            for _ in range(20):
                passed_s = (number + rng.random()) * plan.crossing_s / places_in_view
                place = (
                    self._camera(passed_s)[0] + _ahead(self._course_deg + 90) * rng.uniform(-0.4, 0.4) * plan.size[0]
                )
                if clear[int(place[1]) % clear.shape[0], int(place[0]) % clear.shape[1]]:
                    break
            for other in range(plan.together):
                beside = rng.normal(0, MEETING_M * plan.px_per_m, 2) if other else 0
                self._people.append(_Person(rng, len(self._people) + 1, place + beside, passed_s, plan))
            if plan.cover:
                self._crowns.append((place, rng.uniform(*CROWN_M) * plan.px_per_m))

    def __iter__(self) -> Iterator[tuple[np.ndarray, Truth]]:
        return map(self.frame, range(self.frames))

    def frame(self, number: int) -> tuple[np.ndarray, Truth]:
        plan, time_s = self.plan, number / self.plan.fps
        below, yaw_deg, zoom = self._camera(time_s)
        warp = self.frame_from_ground(number)[:2]
        # OpenCV's coordinates are 16-bit, so start from the nearest repeat of the ground.
        repeat = self._ground.shape[1::-1]
        warp[:, 2] += warp[:, :2] @ (below // repeat * repeat)
        pixels = cv2.warpAffine(self._ground, warp, plan.size, borderMode=cv2.BORDER_WRAP)

        view = replace(self._view, px_per_m=plan.px_per_m * zoom, sun_azimuth_deg=self._view.sun_azimuth_deg + yaw_deg)
        middle, bare = np.divide(plan.size, 2), pixels.copy() if plan.cover else pixels
        drawn = []
        for person in self._people:
            if abs(time_s - person.passed_s) > 2 * plan.crossing_s:
                continue
            at = warp[:, :2] @ (person.place(time_s) - below) + middle
            if (abs(at - middle) < middle + 3 * view.px_per_m).all():
                drawn.append((person, boxes.clipped(person.draw(pixels, at, time_s, yaw_deg, view), plan.size)))
        shade = np.zeros(pixels.shape[:2], np.uint8)
        for place, radius in self._crowns:
            x, y = (warp[:, :2] @ (place - below) + middle).round().astype(int).tolist()
            cv2.circle(shade, (x, y), round(radius * zoom), 1, cv2.FILLED)
        if plan.cover:
            cv2.copyTo(cv2.transform(bare, np.diag(CROWN_TINT)), shade, pixels)
        people = [
            TruePerson(person.id, boxes.rounded(box), person.posture, *self._lat_lon(person.place(time_s)))
            for person, box in drawn
            if boxes.areas(box) > 0 and _visible(shade, box) >= LEAST_VISIBLE
        ]
        height_m = plan.size[0] / view.px_per_m / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))
        return pixels, Truth(number, Pose(time_s, *self._lat_lon(below), float(height_m), yaw_deg % 360), people)

    def frame_from_ground(self, number: int) -> np.ndarray:
        below, yaw_deg, zoom = self._camera(number / self.plan.fps)
        linear = cv2.getRotationMatrix2D((0, 0), yaw_deg, zoom)[:, :2]
        return np.vstack([np.column_stack([linear, np.divide(self.plan.size, 2) - linear @ below]), [0, 0, 1]])

    def film(self, video: Path, options: dict[str, str] = QUICK) -> Iterator[Truth]:
        """Write the flight as H.264, yielding each frame's truth on the way."""
        writer = VideoWriter(video, options)
        try:
            for pixels, truth in self:
                writer.write(pixels, truth.pose.time)
                yield truth
        finally:
            writer.close()

    def _camera(self, time_s: float) -> tuple[np.ndarray, float, float]:
        """The ground below it, its yaw, and the frame's pixels for each of the ground's."""
        sway_m, yaw_deg, climb = (
            size * np.sin(2 * np.pi * time_s / period) for size, period in (SWAY_M, YAW_DEG, CLIMB_SHARE)
        )
        along = _ahead(self._course_deg) * self.plan.size[1] * time_s / self.plan.crossing_s
        pan_px = self.plan.pan * self.plan.size[0] * np.sin(2 * np.pi * time_s / PAN_PERIOD_S)
        return (
            along + _ahead(self._course_deg + 90) * (sway_m * self.plan.px_per_m + pan_px),
            float(self._course_deg + yaw_deg),
            float((1 - climb) * np.exp(self.plan.zoom * np.sin(2 * np.pi * time_s / ZOOM_PERIOD_S))),
        )

    def _lat_lon(self, place: np.ndarray) -> tuple[float, float]:
        east, south = place / self.plan.px_per_m / M_PER_DEGREE
        return float(START_LAT - south), float(START_LON + east / np.cos(np.radians(START_LAT)))


def _visible(shade: np.ndarray, box: np.ndarray) -> float:
    x, y, w, h = box.astype(int).tolist()
    return 1 - float(shade[y : y + h + 1, x : x + w + 1].mean())


def _ahead(bearing_deg: float) -> np.ndarray:
    return np.array([np.sin(np.radians(bearing_deg)), -np.cos(np.radians(bearing_deg))])
