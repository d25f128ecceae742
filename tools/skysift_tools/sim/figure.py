"""People as capsules: a random build and clothes, in a random stance."""

import colorsys
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from skysift_tools.sim.render import Solid

Posture = Literal["stand", "walk", "sit", "crouch", "lie"]
POSTURES: tuple[Posture, ...] = get_args(Posture)

LIGHT_SKIN, DARK_SKIN = np.array([170, 190, 235]), np.array([45, 62, 100])
DARK_HAIR, FAIR_HAIR = np.array([18, 18, 22]), np.array([95, 130, 165])


@dataclass(frozen=True)
class Figure:
    """What stays the same as a person moves."""

    height_m: float
    girth: float
    colours: dict[str, np.ndarray]  # by part of the body; "pack" and "brim" only if worn
    roughness: float
    texture_seed: int


@dataclass(frozen=True)
class Stance:
    """Joint angles in degrees. Limb angles are (left, right), from hanging straight down."""

    lean: float
    hip: np.ndarray
    knee: np.ndarray
    leg_spread: np.ndarray
    shoulder: np.ndarray
    elbow: np.ndarray
    arm_spread: np.ndarray
    topple: float = 0  # 90 lays the body on the ground
    roll: float = 0  # about the spine, once toppled: 0 is on the back


def cloth_colour(rng: np.random.Generator, drab: float) -> np.ndarray:
    """A colour that people wear. `drab` is the chance of black, grey, denim or khaki."""
    if rng.random() < drab:
        hue, saturation, value = [
            (rng.random(), rng.uniform(0, 0.25), rng.uniform(0.07, 0.25)),
            (rng.uniform(0.55, 0.7), rng.uniform(0, 0.2), rng.uniform(0.25, 0.75)),
            (rng.uniform(0.57, 0.66), rng.uniform(0.25, 0.65), rng.uniform(0.2, 0.7)),
            (rng.uniform(0.07, 0.25), rng.uniform(0.15, 0.45), rng.uniform(0.25, 0.75)),
        ][rng.choice(4, p=[0.36, 0.18, 0.32, 0.14])]
    elif rng.random() < 0.25:
        hue, saturation, value = rng.uniform(0.5, 0.75), rng.uniform(0, 0.18), rng.uniform(0.8, 1.05)
    else:
        hue = float(rng.choice([rng.random(), rng.normal(0.6, 0.05), rng.normal(0, 0.04)])) % 1
        saturation, value = rng.uniform(0.3, 0.9), rng.uniform(0.4, 1)
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value)[::-1]) * 255


def random_figure(rng: np.random.Generator) -> Figure:
    skin = LIGHT_SKIN + (DARK_SKIN - LIGHT_SKIN) * rng.random() ** 1.8
    top, trousers = cloth_colour(rng, 0.42), cloth_colour(rng, 0.86)
    sleeves = cloth_colour(rng, 0.6) if rng.random() < 0.15 else top
    hatted = rng.random() < 0.25
    colours = {
        "skin": skin,
        "hair": cloth_colour(rng, 0.4) if hatted else DARK_HAIR + (FAIR_HAIR - DARK_HAIR) * rng.random() ** 3,
        "chest": cloth_colour(rng, 0.4) if rng.random() < 0.12 else top,
        "belly": top,
        "upper_arm": skin if rng.random() < 0.08 else sleeves,
        "forearm": skin if rng.random() < 0.5 else sleeves,
        "thigh": trousers,
        "shin": skin if rng.random() < 0.22 else trousers,
        "shoe": cloth_colour(rng, 0.7),
    }
    if rng.random() < 0.25:
        colours["pack"] = cloth_colour(rng, 0.55)
    if hatted and rng.random() < 0.5:
        colours["brim"] = colours["hair"]
    return Figure(
        rng.uniform(1.5, 1.9), rng.uniform(0.9, 1.35), colours, rng.uniform(0.08, 0.35), int(rng.integers(2**31))
    )


def walking(phase_rad: float, stride_deg: float = 24) -> Stance:
    swing = np.sin(phase_rad) * np.array([1, -1])
    lift = np.maximum(np.cos(phase_rad) * np.array([1, -1]), 0)
    return Stance(
        lean=stride_deg / 5,
        hip=stride_deg * (swing + 0.2),
        knee=6 + 1.8 * stride_deg * lift,
        leg_spread=np.full(2, 3.0),
        shoulder=-stride_deg * swing,
        elbow=np.full(2, stride_deg),
        arm_spread=np.full(2, 9.0),
    )


def random_stance(rng: np.random.Generator, posture: Posture) -> Stance:
    def pair(low: float, high: float, apart: float = 12) -> np.ndarray:
        return rng.uniform(low, high) + rng.normal(0, apart, 2)

    if posture == "walk":
        return walking(rng.uniform(0, 2 * np.pi), rng.uniform(14, 40))
    # Arms hang, hold something or wave.
    spread = rng.uniform(5, 150, 2) if rng.random() < 0.15 else rng.uniform(4, 25, 2)
    upright = Stance(
        lean=rng.uniform(-3, 14),
        hip=pair(0, 6, 6),
        knee=abs(pair(0, 8, 4)),
        leg_spread=rng.uniform(0, 11, 2),
        shoulder=pair(-5, 25),
        elbow=rng.uniform(0, 110, 2),
        arm_spread=spread,
    )
    if posture == "stand":
        return upright
    if posture == "sit":
        hip = pair(85, 135)
        on_seat = rng.random() < 0.3
        return replace(
            upright,
            lean=rng.uniform(-35, 35),
            hip=pair(80, 95, 5) if on_seat else hip,
            knee=pair(60, 100) if on_seat else np.maximum(2 * (hip - 88), 0),
            leg_spread=rng.uniform(2, 35, 2),
            shoulder=pair(-35, 55),
        )
    if posture == "crouch":
        return replace(
            upright,
            lean=rng.uniform(20, 85),
            hip=pair(25, 110),
            knee=pair(50, 145),
            leg_spread=rng.uniform(3, 25, 2),
            shoulder=pair(30, 100),
        )
    on_side = rng.random() < 0.4
    hip = pair(10, 85, 18) if on_side else abs(pair(0, 6, 14))
    return Stance(
        lean=rng.uniform(0, 35 if on_side else 8),
        hip=hip,
        knee=hip * rng.uniform(1, 1.9, 2),
        leg_spread=rng.uniform(0, 6 if on_side else 22, 2),
        shoulder=pair(20, 110, 25) if on_side else pair(-5, 12, 6),
        elbow=rng.uniform(0, 120, 2),
        arm_spread=rng.uniform(0, 15, 2) if on_side else 5 + 160 * rng.random(2) ** 2,
        topple=rng.uniform(82, 92),
        roll=rng.choice([90, -90] if on_side else [0, 0, 180]) + rng.normal(0, 10),
    )


def pose_figure(figure: Figure, stance: Stance, heading_deg: float) -> Solid:
    """The figure resting on the ground with its hips over the origin. Heading 0 faces along y."""
    capsules = np.array(_capsules(figure, stance))
    turn = Rotation.from_euler("zxz", [stance.roll, stance.topple, -heading_deg], degrees=True)
    size = figure.height_m / 1.75
    ends = turn.apply(capsules[:, :6].reshape(-1, 3)).reshape(-1, 2, 3) * size
    capsules[:, 6:8] *= size
    ends[..., 2] -= (ends[..., 2] - capsules[:, 6:8]).min()
    capsules[:, :6] = ends.reshape(-1, 6)
    return Solid(capsules, figure.roughness, figure.texture_seed)


def _limb(forward_deg: float, outward_deg: float) -> np.ndarray:
    forward, outward = np.radians([forward_deg, outward_deg])
    return np.array([np.sin(outward), np.sin(forward) * np.cos(outward), -np.cos(forward) * np.cos(outward)])


def _capsules(figure: Figure, stance: Stance) -> list[list[float]]:
    """A body 1.75 m tall, with its hips at the origin."""
    rows: list[list[float]] = []
    girth = figure.girth

    def add(part: str, start: np.ndarray, end: np.ndarray, r0: float, r1: float) -> None:
        if part in figure.colours:
            rows.append([*start, *end, r0, r1, *figure.colours[part]])

    spine, front = -_limb(-stance.lean, 0), _limb(90 - stance.lean, 0)
    right = np.array([1.0, 0, 0])
    for i, side in enumerate((-1, 1)):
        out = right * side
        hip = out * 0.085
        knee = hip + 0.43 * _limb(stance.hip[i], side * stance.leg_spread[i])
        shin_deg = stance.hip[i] - stance.knee[i]
        ankle = knee + 0.42 * _limb(shin_deg, side * stance.leg_spread[i] * np.cos(np.radians(stance.knee[i])))
        add("thigh", hip, knee, 0.092 * girth, 0.064 * girth)
        add("shin", knee, ankle, 0.06 * girth, 0.044 * girth)
        add("shoe", ankle, ankle + 0.16 * _limb(shin_deg + 75, side * 12), 0.05, 0.042)

        add("belly", out * 0.06 + spine * 0.13, out * 0.055 + spine * 0.28, 0.105 * girth, 0.1 * girth)
        add("chest", out * 0.055 + spine * 0.3, out * 0.075 + spine * 0.42, 0.102 * girth, 0.1 * girth)
        shoulder = out * (0.11 + 0.07 * girth) + spine * 0.47
        add("chest", spine * 0.5, shoulder, 0.065 * girth, 0.055 * girth)
        arm_deg = stance.shoulder[i] - stance.lean
        elbow = shoulder + 0.29 * _limb(arm_deg, side * stance.arm_spread[i])
        forearm = _limb(arm_deg + stance.elbow[i], side * (stance.arm_spread[i] - 0.25 * stance.elbow[i]))
        add("upper_arm", shoulder, elbow, 0.054 * girth, 0.045 * girth)
        add("forearm", elbow, elbow + 0.24 * forearm, 0.043 * girth, 0.034 * girth)
        add("skin", elbow + 0.27 * forearm, elbow + 0.34 * forearm, 0.036, 0.032)
        pack = out * 0.05 - front * 0.18
        add("pack", pack + spine * 0.18, pack + spine * 0.4, 0.105, 0.095)

    head = spine * 0.69 + front * 0.025
    add("skin", spine * 0.52, head, 0.05, 0.05)
    add("skin", head - spine * 0.04 + front * 0.02, head + front * 0.01, 0.07, 0.085)
    add("hair", head - front * 0.03, head + spine * 0.035 - front * 0.005, 0.088, 0.092)
    add("brim", head + spine * 0.06 - right * 0.05, head + spine * 0.06 + right * 0.05 + front * 0.06, 0.1, 0.1)
    return rows
