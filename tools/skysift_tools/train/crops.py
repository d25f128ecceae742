"""An endless, seeded supply of labelled training crops: real people, and rendered ones on real ground."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np

from skysift.infer.pyramid import MID_GREY
from skysift_tools.sim.render import Sprite, paste
from skysift_tools.sim.terrain import terrain
from skysift_tools.train.augment import blotches, degrade, recolour
from skysift_tools.train.photos import Album, Corpus, Photo
from skysift_tools.train.sprites import SpriteStock, log_uniform, random_view

# A crop's side, and that of the part of it that the network sees each time.
CROP_PX, VIEW_PX = 176, 160
# Longest sides. Outside them a person is another pyramid level's job, and is neither asked for nor punished.
OBJECT_PX = (10, 92)
# The share inside the crop from which a person must be found, and under which they must not be.
SEEN_SHARE, UNSEEN_SHARE = 0.55, 0.15
PROCEDURAL_GROUNDS = 60
# Asking for a figure smaller or fainter (in grey levels) than this would teach the scout to report every speck.
LEAST_RENDERED_PX, LEAST_CONTRAST = 12, 26


@dataclass(frozen=True)
class Crop:
    pixels: np.ndarray
    objects: np.ndarray  # rows of x, y, w, h, which may reach past the edge
    dont_care: np.ndarray
    types: tuple[int, ...] = ()  # of each object, if they are vehicles


def _balanced(albums: list[Album], weigh: Callable[[Photo], float]) -> tuple[list[Photo], np.ndarray]:
    """The photos and their chances. A folder's share grows only with the cube root of its weight, because a few
    photos of a new kind of ground teach more than the hundredth street."""
    photos, chances = [], []
    for album in albums:
        weighed = [(photo, weight) for photo in album.photos if (weight := weigh(photo))]
        total = sum(weight for _, weight in weighed)
        photos += [photo for photo, _ in weighed]
        chances += [weight / total * (total * len(album) / len(album.photos)) ** (1 / 3) for _, weight in weighed]
    return photos, np.array(chances) / sum(chances)


class Crops:
    """Crops in daylight colour."""

    # Crops round a real person, anywhere in a labelled photo, on empty terrain, and on procedural ground.
    SOURCE_SHARES = (0.34, 0.26, 0.3, 0.1)
    # Shrunk further, a person seen from above is a speck like any stone. The largest teach that a part is no person.
    REAL_PX = (15, 115)
    # The most that a real person is enlarged lies in this range. Any further, a small one is only a smear.
    MOST_ENLARGED = (1.0, 2.0)
    GROUND_SCALES = (0.3, 1.5)
    # The rest are turned by any angle.
    UPRIGHT_SHARE, QUARTER_TURN_SHARE = 0.6, 0.16
    INTERPOLATION = cv2.INTER_LINEAR
    # Added to each side of a rendered figure's box, to match the labels of the real ones.
    BOX_MARGIN_PX = 0.0

    def __init__(self, corpus: Corpus, rng: np.random.Generator, side_px: int = CROP_PX) -> None:
        self._corpus, self._rng, self._side = corpus, rng, side_px
        self._sprites = SpriteStock(rng, corpus.cutouts)
        self._grounds, self._ground_draws = [self._new_ground()], 0
        self._weigh()

    def turn(self) -> None:
        """Go on to some new ground, and to other photos in the folders that do not fit in memory."""
        self._sources.clear()
        del self._grounds[: len(self._grounds) // 4]
        for album in self._corpus.labelled + self._corpus.terrain:
            album.turn(self._rng)
        self._weigh()

    def _new_ground(self) -> Photo:
        ground = terrain(self._rng, 768, random_view(self._rng, log_uniform(self._rng, 14, 50)))[0]
        return Photo(cv2.GaussianBlur(ground, (3, 3), self._rng.uniform(0.3, 0.8)), np.empty((0, 4)), np.empty((0, 4)))

    def _weigh(self) -> None:
        self._sources: list[tuple[list[Photo], np.ndarray | None]] = [
            # Between a fair share for each person and for each photo: a crowd is many near copies.
            _balanced(self._corpus.labelled, lambda photo: self._worth(photo).sum() ** 0.5),
            _balanced(self._corpus.labelled, lambda photo: photo.levels[0].size),
            _balanced(self._corpus.terrain, lambda _: 1),
            (self._grounds, None),
        ]
        shares = np.array(self.SOURCE_SHARES) * [bool(photos) for photos, _ in self._sources]
        self._shares = shares / shares.sum()

    def _worth(self, photo: Photo) -> np.ndarray:
        """How often each of its objects should come."""
        return np.ones(len(photo.objects))

    def draw(self) -> Crop:
        rng = self._rng
        source = rng.choice(len(self._sources), p=self._shares)
        photos, chances = self._sources[source]
        if photos is self._grounds:
            # A ground takes as long as a hundred crops, so a short run makes few.
            self._ground_draws += 1
            if len(photos) < min(self._ground_draws**0.5, PROCEDURAL_GROUNDS):
                photos.append(self._new_ground())
        photo = photos[rng.choice(len(photos), p=chances)]
        crop = self._furnish(self._anywhere(photo) if source else self._round_one(photo), int(source))
        return replace(crop, pixels=self._film(crop.pixels, real=source == 0))

    def _furnish(self, crop: Crop, source: int) -> Crop:
        """Add rendered people and clutter, unless the crop is round a real person."""
        if not source:
            return crop
        rng, people, dont_care = self._rng, list(crop.objects), list(crop.dont_care)
        pixels = self._vary_ground(crop.pixels, peopled=bool(people))
        for _ in range(rng.poisson(1.4)):
            self._add(pixels, people, dont_care, person=False)
        for _ in range(rng.poisson(1.3 if source == 1 else 2.4)):
            self._add(pixels, people, dont_care, person=True)
        return Crop(pixels, np.array(people).reshape(-1, 4), np.array(dont_care).reshape(-1, 4))

    def _vary_ground(self, pixels: np.ndarray, peopled: bool) -> np.ndarray:
        return recolour(pixels, self._rng, 0.4 if peopled else 1.0)

    def _light(self, layers: np.ndarray, ground: np.ndarray, person: bool) -> None:
        """Fit a sprite to ground of that colour."""
        rng = self._rng
        light = np.clip((ground.mean() / 115) ** 0.5, 0.45, 1.25) * 1.12 * np.exp(rng.normal(0, 0.15))
        tint = (ground / ground.mean()) ** rng.uniform(0, 0.25) * np.exp(rng.normal(0, 0.05, 3))
        haze = rng.uniform(0, 0.14)
        layers[..., :3] *= light * tint * (1 - haze)
        layers[..., :3] += layers[..., 3:4] * (haze * ground).astype(np.float32)

    def _film(self, pixels: np.ndarray, real: bool) -> np.ndarray:
        """The scene as some camera gives it. A `real` one has not been varied yet."""
        rng = self._rng
        if rng.random() < 0.1:
            shade = blotches(rng, pixels.shape, rng.uniform(14, 70), 0.45) * rng.uniform(0.25, 0.7)
            pixels = (pixels * (1 - shade)[..., None]).astype(np.uint8)
        return degrade(recolour(pixels, rng, 0.65 if real else 0.4), rng)

    def _round_one(self, photo: Photo) -> Crop:
        rng = self._rng
        sizes = photo.objects[:, 2:].max(1)
        # Larger people show more, and can be used at every size.
        weights = np.clip(sizes, 1, 45) * self._worth(photo)
        index = rng.choice(len(sizes), p=weights / weights.sum())
        scale = min(log_uniform(rng, *self.REAL_PX) / max(sizes[index], 1), rng.uniform(*self.MOST_ENLARGED))
        centre = (
            photo.objects[index, :2] + photo.objects[index, 2:] / 2 + rng.uniform(-0.42, 0.42, 2) * self._side / scale
        )
        return self._cut(photo, centre, scale, self._angle())

    def _anywhere(self, photo: Photo) -> Crop:
        rng = self._rng
        centre = rng.random(2) * photo.levels[0].shape[1::-1]
        angle = self._angle() if len(photo.objects) else rng.uniform(0, 360)
        return self._cut(photo, centre, log_uniform(rng, *self.GROUND_SCALES), angle)

    def _angle(self) -> float:
        turn = self._rng.random() - self.UPRIGHT_SHARE
        if turn >= self.QUARTER_TURN_SHARE:
            return self._rng.uniform(0, 360)
        return self._rng.normal(0, 5) + (0 if turn < 0 else 90 * int(self._rng.integers(4)))

    def _cut(self, photo: Photo, centre: np.ndarray, scale: float, angle_deg: float) -> Crop:
        rng = self._rng
        stretch = np.exp(rng.normal(0, 0.08))
        linear = cv2.getRotationMatrix2D((0, 0), angle_deg, scale)[:, :2] * [rng.choice([-1, 1]), stretch]
        size = np.array(photo.levels[0].shape[1::-1])
        reach = np.minimum(abs(np.linalg.inv(linear)).sum(1) * self._side / 2, size / 2)
        shift = self._side / 2 - linear @ np.clip(centre, reach, size - reach)

        level = int(np.clip(np.floor(-np.log2(scale) + 0.35), 0, len(photo.levels) - 1))
        from_level = linear * 2**level
        # Boxes measure from a pixel's corner, and OpenCV from its centre.
        warp = np.column_stack([from_level, shift + from_level.sum(1) / 2 - 0.5])
        pixels = cv2.warpAffine(
            photo.levels[level], warp, (self._side, self._side), flags=self.INTERPOLATION, borderValue=MID_GREY
        )

        def moved(boxes: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
            """Those in the crop, and which they are.

            Power 1 bounds the turned rectangle, and 2 the turned ellipse, which is nearer a person's shape.
            """
            sides = (boxes[:, 2:] ** power @ abs(linear.T) ** power) ** (1 / power)
            corners = (boxes[:, :2] + boxes[:, 2:] / 2) @ linear.T + shift - sides / 2
            inside = ((corners < self._side) & (corners + sides > 0)).all(1)
            return np.hstack([corners, sides])[inside], inside

        objects, inside = moved(photo.objects, 2)
        return Crop(pixels, objects, moved(photo.dont_care, 1)[0], tuple(compress(photo.types, inside)))

    def _add(self, pixels: np.ndarray, people: list[np.ndarray], dont_care: list[np.ndarray], person: bool) -> None:
        """Paste one sprite, lit like the ground there, unless it would hide somebody."""
        rng = self._rng
        layers = self._sprites.take(person).layers.copy()
        sprite = Sprite(layers, (0, 0))
        box = sprite.box()
        centre = rng.uniform(4, self._side - 4, 2)
        if people and person and rng.random() < 0.3:
            centre = people[-1][:2] + people[-1][2:] / 2 + rng.choice([-1, 1], 2) * rng.uniform(0, 1.1, 2) * box[2:]
        corner = centre - box[2:] / 2
        for other in people:
            shared = np.minimum(corner + box[2:], other[:2] + other[2:]) - np.maximum(corner, other[:2])
            if np.maximum(shared, 0).prod() > 0.3 * other[2:].prod():
                return

        x, y = np.clip(centre, 0, self._side - 1).astype(int)
        ground = np.array(cv2.mean(pixels[max(y - 20, 0) : y + 20, max(x - 20, 0) : x + 20])[:3]) + 4
        self._light(layers, ground, person)
        if rng.random() < 0.22:
            cover = blotches(rng, layers.shape, max(box[2:].max() * rng.uniform(0.08, 0.3), 2), rng.uniform(0.15, 0.36))
            layers *= 1 - cover[..., None]
        if rng.random() < 0.5:
            layers[..., :4] = cv2.GaussianBlur(np.ascontiguousarray(layers[..., :4]), (3, 3), rng.uniform(0.4, 0.8))
        before = pixels.copy()
        placed = paste(pixels, sprite, *(corner - box[:2]))
        if person:
            change = cv2.norm(pixels, before, cv2.NORM_L2) / np.sqrt(3 * layers[..., 3].sum() + 1)
            plain = placed[2:].max() >= LEAST_RENDERED_PX and change >= LEAST_CONTRAST
            (people if plain else dont_care).append(placed + self.BOX_MARGIN_PX * np.array([-1, -1, 2, 2]))
