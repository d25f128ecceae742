"""Draw a solid made of capsules, lit and with its shadow, as a drone sees it.

World axes are in metres: x to the right, y away from the camera, z up. Colours are BGR, 0 to 255.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Edges are drawn this much finer and then averaged, as a sensor does.
SUPERSAMPLE = 2
# Folds in cloth and facets of rock are about this wide.
FOLD_M = 0.09


@dataclass(frozen=True)
class Solid:
    """Capsules, one a row: start xyz, end xyz, start radius, end radius, colour."""

    capsules: np.ndarray
    roughness: float
    texture_seed: int


@dataclass(frozen=True)
class View:
    px_per_m: float
    tilt_deg: float  # 0 looks straight down
    sun_azimuth_deg: float
    sun_elevation_deg: float
    sunshine: float  # the share of the light that is direct; 0 is overcast


@dataclass(frozen=True)
class Sprite:
    """`layers` has five channels: colour already multiplied by alpha, alpha, and the shadow's depth."""

    layers: np.ndarray
    origin: tuple[float, float]  # where the world's origin falls in the layers

    def box(self) -> np.ndarray:
        """The solid's [x, y, w, h] from the origin, shadow aside."""
        x, y, w, h = cv2.boundingRect((self.layers[..., 3] > 0.3).view(np.uint8))
        return np.array([x - self.origin[0], y - self.origin[1], w, h])


def render(solid: Solid, view: View) -> Sprite:
    tilt, azimuth, elevation = np.radians([view.tilt_deg, view.sun_azimuth_deg, view.sun_elevation_deg])
    # Rows: right, down, and towards the camera.
    camera_from_world = np.array([[1, 0, 0], [0, -np.cos(tilt), -np.sin(tilt)], [0, -np.sin(tilt), np.cos(tilt)]])
    sun = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    scale = view.px_per_m * SUPERSAMPLE

    world = solid.capsules[:, :6].reshape(-1, 2, 3)
    radii = solid.capsules[:, 6:8] * scale
    ends = world @ camera_from_world.T * scale
    cast = (world - sun * world[..., 2:] / sun[2]) @ camera_from_world[:2].T * scale

    reach = radii.max(1)[:, None, None] + 3 * SUPERSAMPLE
    both = np.stack([ends[..., :2], cast])
    corner = np.floor((both - reach).min((0, 1, 2)))
    width, height = np.ceil(((both + reach).max((0, 1, 2)) - corner) / SUPERSAMPLE).astype(int)
    ends[..., :2] -= corner
    layers = np.zeros((height * SUPERSAMPLE, width * SUPERSAMPLE, 5), np.float32)

    layers[..., 4] = _shadow(layers.shape[:2], cast - corner, radii, view.sunshine)
    layers[..., 4] += 0.25 * _contact(layers.shape[:2], ends[..., :2], radii, world[..., 2], scale)
    _draw_body(layers, solid, ends, radii, camera_from_world @ sun, camera_from_world[:, 2], view)

    small = cv2.resize(layers, (int(width), int(height)), interpolation=cv2.INTER_AREA)
    return Sprite(small, (-corner[0] / SUPERSAMPLE, -corner[1] / SUPERSAMPLE))


def paste(image: np.ndarray, sprite: Sprite, x: float, y: float) -> np.ndarray:
    """Draw `sprite` on a uint8 image with its origin at the pixel nearest (x, y), and return its box there."""
    left, top = round(x - sprite.origin[0]), round(y - sprite.origin[1])
    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = min(left + sprite.layers.shape[1], image.shape[1]), min(top + sprite.layers.shape[0], image.shape[0])
    if x1 > x0 and y1 > y0:
        layers = sprite.layers[y0 - top : y1 - top, x0 - left : x1 - left]
        kept = (1 - layers[..., 3:4]) * (1 - layers[..., 4:5])
        image[y0:y1, x0:x1] = np.clip(image[y0:y1, x0:x1] * kept + layers[..., :3], 0, 255)
    return sprite.box() + np.array([left + sprite.origin[0], top + sprite.origin[1], 0, 0])


def _silhouette(shape: tuple[int, ...], ends: np.ndarray, radii: np.ndarray, blur: float) -> np.ndarray:
    mask = np.zeros(shape, np.float32)
    for (start, end), radius in zip(ends.round().astype(int).tolist(), radii.mean(1), strict=True):
        cv2.line(mask, start, end, 1.0, max(1, round(2 * radius)))
    return cv2.GaussianBlur(mask, (0, 0), blur)


def _shadow(shape: tuple[int, ...], ends: np.ndarray, radii: np.ndarray, sunshine: float) -> np.ndarray:
    return 0.85 * sunshine * _silhouette(shape, ends, radii, 0.6 * SUPERSAMPLE)


def _contact(shape: tuple[int, ...], ends: np.ndarray, radii: np.ndarray, z_m: np.ndarray, scale: float) -> np.ndarray:
    """The sky is hidden from the ground round whatever rests on it, even with no sun."""
    low = z_m.max(1) < 0.35
    return _silhouette(shape, ends[low], radii[low] * 1.2, max(0.04 * scale, 0.5))


def _draw_body(
    layers: np.ndarray, solid: Solid, ends: np.ndarray, radii: np.ndarray, sun: np.ndarray, up: np.ndarray, view: View
) -> None:
    shape = layers.shape[:2]
    depth = np.full(shape, -np.inf, np.float32)
    normal = np.zeros((*shape, 3), np.float32)
    owner = np.zeros(shape, np.intp)
    for number, ((start, end), (r0, r1)) in enumerate(zip(ends.tolist(), radii.tolist(), strict=True)):
        widest = max(r0, r1)
        x0, x1 = int(min(start[0], end[0]) - widest), int(max(start[0], end[0]) + widest) + 2
        y0, y1 = int(min(start[1], end[1]) - widest), int(max(start[1], end[1]) + widest) + 2
        dx = np.arange(x0, x1, dtype=np.float32)[None] + (0.5 - start[0])
        dy = np.arange(y0, y1, dtype=np.float32)[:, None] + (0.5 - start[1])
        ax, ay, az = end[0] - start[0] + 1e-3, end[1] - start[1], end[2] - start[2]
        flat = (ax * ax + ay * ay) ** 0.5
        # A capsule is a swept sphere: find, along the axis, the sphere that the ray meets first.
        spare = np.sqrt(np.maximum(widest**2 - ((dx * ay - dy * ax) / flat) ** 2, 0))
        along = np.clip(((dx * ax + dy * ay) / flat + spare * (az / (flat * flat + az * az) ** 0.5)) / flat, 0, 1)
        radius = r0 + (r1 - r0) * along
        nx, ny = (dx - along * ax) / radius, (dy - along * ay) / radius
        nz = np.sqrt(np.maximum(1 - nx * nx - ny * ny, 0))
        z = start[2] + along * az + nz * radius
        window = np.s_[y0:y1, x0:x1]
        front = (nz > 0) & (z > depth[window])
        depth[window][front] = z[front]
        owner[window][front] = number
        normal[window][front] = np.stack([nx[front], ny[front], nz[front]], 1)

    solid_here = np.isfinite(depth)
    cells = np.ceil(np.array(shape) / max(FOLD_M * view.px_per_m * SUPERSAMPLE, 1.5)).astype(int) + 1
    noise = np.random.default_rng(solid.texture_seed).standard_normal((*cells, 4), np.float32)
    folds = cv2.resize(noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)[solid_here] * solid.roughness
    facing = normal[solid_here] + folds[:, :3]
    facing /= np.linalg.norm(facing, axis=1, keepdims=True)
    light = view.sunshine * 1.25 * np.maximum(facing @ sun, 0) + (1 - view.sunshine) * (0.65 + 0.4 * facing @ up)
    # The power is the camera's tone curve.
    shade = (light + 0.03) ** 0.55 * (1 + 0.45 * folds[:, 3])
    layers[solid_here, :3] = np.clip(solid.capsules[owner[solid_here], 8:] * shade[:, None], 0, 255)
    layers[solid_here, 3] = 1
