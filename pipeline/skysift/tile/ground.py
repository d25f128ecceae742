"""Remember, in step with the camera's motion, when each patch of the ground in view was searched."""

import cv2
import numpy as np

from skysift.messages import Tile
from skysift.tile.plan import OVERLAP_PX

PATCH_PX = 24
# A look counts only this far inside its tile, where a person is whole. Nearer the edge it is a glimpse.
MARGIN_PX = OVERLAP_PX // 2
# The patches are laid out afresh once zoom or perspective has moved them this much closer together or further apart.
MOST_STRETCH = 1.25


class Ground:
    """One level's patches: a lattice that is fixed to the ground, so that no error builds up as it moves."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = np.array(size, np.float32)
        self._margin = np.minimum(MARGIN_PX, np.maximum(self._size - PATCH_PX, 0) / 2)
        self._corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]]) * self._size
        self._lay(self._upright(), None)
        self.leaves_in_s = np.full(len(self.looks), np.inf, np.float32)

    def move(self, motion: np.ndarray, step_s: float) -> tuple[int, int]:
        """Returns how many patches left the frame, and how many of those were never in a tile."""
        gone = self.in_view & ~self._within(_moved(self.places, motion), self._margin)
        left = int(gone.sum()), int((gone & (self._glimpsed == 0)).sum())
        self.waited_s[self.in_view] += step_s

        before = self._from_frame @ np.linalg.inv(motion)
        sides = np.linalg.norm(np.diff(_moved(self._corners[0, [0, 1, 2, 3, 0]], before), axis=0), axis=1)
        stretched = abs(np.log(sides * PATCH_PX / np.tile(self._size, 2))).max() > np.log(MOST_STRETCH)
        self._lay(self._upright() if stretched else before, before)

        velocity = (_moved(self.places, motion) - self.places) / step_s
        room = np.where(velocity > 0, self._size - self._margin - self.places, self.places - self._margin)
        self.leaves_in_s = np.minimum(*(room / np.maximum(abs(velocity), 1e-3)).T)
        return left

    def forget(self, step_s: float, patience_s: float) -> tuple[int, int]:
        """All is new ground. The waits stand, so that under a budget each part of the frame still gets its turn.

        Returns as `move` does. Only the patches that had waited past `patience_s` count as never in a tile.
        """
        self.move(np.eye(3), step_s)
        missed = self.in_view & (self._glimpsed == 0) & (self.waited_s > patience_s + step_s)
        self.looks[:] = self._glimpsed[:] = 0
        return int(self.in_view.sum()), int(missed.sum())

    def look(self, tiles: list[Tile]) -> None:
        whole = self.held_by(tiles) & self.in_view
        self.looks[whole] += 1
        self.waited_s[whole] = 0
        unseen = np.flatnonzero(self._glimpsed == 0)
        self._glimpsed[unseen] = _in_any(self.places[unseen], tiles, 0, 0)

    def held_by(self, tiles: list[Tile]) -> np.ndarray:
        return _in_any(self.places, tiles, *self._margin.tolist())

    def _upright(self) -> np.ndarray:
        x, y = -self._size / 2 / PATCH_PX
        return np.array([[1 / PATCH_PX, 0, x], [0, 1 / PATCH_PX, y], [0, 0, 1]])

    def _lay(self, from_frame: np.ndarray, before: np.ndarray | None) -> None:
        """Take the part of the lattice that is round the frame. `before` leads to the one that is known."""
        corners = _moved(self._corners[0], from_frame)
        low, high = np.floor(corners.min(0)), np.ceil(corners.max(0))
        self._from_frame = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]) @ from_frame
        columns, rows = (high - low + 1).astype(int).tolist()
        to_frame = np.linalg.inv(self._from_frame)
        self.places = _moved(np.indices((columns, rows), np.float32).T.reshape(-1, 2), to_frame)
        self.in_view = self._within(self.places, self._margin)
        state = np.zeros((rows, columns, 3), np.float32)
        if before is not None:
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            cv2.warpPerspective(self._state, before @ to_frame, (columns, rows), state, flags)
        self._state: np.ndarray = state
        # The wait is since the last look, or else since the patch came into view.
        self.looks, self.waited_s, self._glimpsed = state.reshape(-1, 3).T
        # Whoever walks into ground while it is out of the frame is news when it returns.
        state.reshape(-1, 3)[~self._within(self.places, np.zeros(2))] = 0

    def _within(self, places: np.ndarray, margin: np.ndarray) -> np.ndarray:
        (x, y), (left, top), (right, bottom) = places.T, margin.tolist(), (self._size - margin).tolist()
        return np.asarray((x >= left) & (x < right) & (y >= top) & (y < bottom))


def _in_any(places: np.ndarray, tiles: list[Tile], across: float, down: float) -> np.ndarray:
    """Whether each is in some tile, inside those margins."""
    (x, y), held = places.T.copy(), np.zeros(len(places), bool)
    for tile in tiles:
        right, bottom = tile.x + tile.width, tile.y + tile.height
        held |= (x >= tile.x + across) & (x <= right - across) & (y >= tile.y + down) & (y <= bottom - down)
    return held


def _moved(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])
