"""Change a crop as another landscape, light, camera or codec would."""

import cv2
import numpy as np

GREY_FROM_BGR = np.array([0.114, 0.587, 0.299])


def recolour(pixels: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    """Shift hue, saturation, white balance, exposure and contrast. `strength` 1 makes another landscape."""
    saturation = np.exp(rng.normal(-0.15, 0.4) * strength)
    hue = cv2.Rodrigues(np.full(3, rng.normal(0, 0.14 * strength)))[0]
    mix = hue @ (saturation * np.eye(3) + (1 - saturation) * GREY_FROM_BGR)
    mix *= np.exp(rng.normal(0, 0.045 * strength, (3, 1)))
    mixed = cv2.transform(pixels, mix)

    mean = float(np.mean(cv2.mean(mixed)[:3])) / 255
    # Exposure drifts towards mid-grey, as a camera's own would.
    target = np.clip(mean + (0.47 - mean) * rng.random() * strength + rng.normal(0, 0.11 * strength), 0.08, 0.88)
    contrast = np.exp(rng.normal(0.08, 0.33) * strength) * (target / max(mean, 0.02)) ** 0.6
    curve = (np.linspace(0, 1, 256) - mean) * contrast + target
    return cv2.LUT(mixed, (np.clip(curve, 0, 1) ** np.exp(rng.normal(0, 0.15 * strength)) * 255).astype(np.uint8))


def degrade(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur, shake or sharpen; then noise and compression."""
    optics = rng.random()
    if optics < 0.25:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.1))
    elif optics < 0.35:
        streak = np.zeros((7, 7), np.float32)
        dx, dy = rng.integers(-2, 3, 2).tolist()
        cv2.line(streak, (3 - dx, 3 - dy), (3 + dx, 3 + dy), 1.0)
        pixels = cv2.filter2D(pixels, -1, streak / streak.sum())
    elif optics < 0.6:
        amount = rng.uniform(0.3, 1.3)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (5, 5), 1.0), -amount, 0)
    if rng.random() < 0.3:
        reach = int(rng.integers(2, 11))
        pixels = cv2.add(pixels, rng.integers(-reach, reach + 1, pixels.shape, np.int16), dtype=cv2.CV_8U)
    if (storage := rng.random()) < 0.7:
        # WebP is a key frame of VP8. It smears detail as a video link does, where JPEG leaves blocks.
        video = storage < 0.2
        suffix, setting = (".webp", cv2.IMWRITE_WEBP_QUALITY) if video else (".jpg", cv2.IMWRITE_JPEG_QUALITY)
        quality = int(rng.integers(15, 75) if video else rng.integers(35, 96))
        stored = cv2.imencode(suffix, pixels, [setting, quality])[1]
        pixels = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    return pixels


def blotches(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float, share: float) -> np.ndarray:
    """A soft mask that covers about `share` of the area in patches, as leaves and their shadows do."""
    cells = rng.random((int(shape[0] / grain_px) + 2, int(shape[1] / grain_px) + 2), np.float32)
    field = cv2.resize(cells, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    return np.clip((share - field) * grain_px + 0.5, 0, 1)
