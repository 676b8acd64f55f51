"""Colours that a reader can tell apart."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

# Okabe and Ito's colours and two of Paul Tol's; both sets suit colour-blind readers.
COLOUR_BLIND_SAFE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#332288", "#882255", "#f0e442"),
)

# Björn Ottosson's Oklab space, in which distance follows perceived difference.
_RGB_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_CONES_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
# Nearer than this in Oklab, two small patches of colour are hard to tell apart.
ALIKE = 0.08
# Figures keep white for the page, and greys for "other" and for missing values.
_RESERVED = ("#ffffff", "#dddddd", "#8c8c8c")


def distinct_colours(count: int, first: Sequence[str] = COLOUR_BLIND_SAFE) -> tuple[str, ...]:
    """`count` colours as ``#rrggbb``: `first`, and then each as far as can be from all before it.

    A longer list starts with the shorter one.
    """
    colours = list(first[:count])
    if len(colours) < count:
        names, points = _candidates()
        taken = oklab([*colours, *_RESERVED])
        gaps = np.min([_squared_distances(points, point) for point in taken], axis=0)
        while len(colours) < count:
            best = gaps.argmax() if gaps.any() else len(colours) % len(names)
            colours.append(names[best])
            gaps = np.minimum(gaps, _squared_distances(points, points[best]))
    return tuple(colours)


def told_apart(colours: Sequence[str]) -> list[str]:
    """`colours`, with a new one in place of each that looks like an earlier one."""
    points = oklab(colours)
    kept: list[int] = []
    for at, point in enumerate(points):
        if (np.linalg.norm(points[kept] - point, axis=1) >= ALIKE).all():
            kept.append(at)
    others = iter(distinct_colours(len(colours), [colours[at] for at in kept])[len(kept) :])
    return [colour if at in kept else next(others) for at, colour in enumerate(colours)]


def oklab(colours: Sequence[str]) -> np.ndarray:
    """Colours × (lightness, a, b)."""
    digits = bytes.fromhex("".join(colour[1:7] for colour in colours))
    rgb = np.frombuffer(digits, np.uint8).reshape(-1, 3) / 255
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return np.cbrt(linear @ _RGB_TO_CONES.T) @ _CONES_TO_OKLAB.T


def _squared_distances(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    return np.square(points - point).sum(axis=1)


@cache
def _candidates() -> tuple[list[str], np.ndarray]:
    """A grid of colours that print well: not grey, glaring, very dark or very pale."""
    names = [
        "#" + "".join(rgb) for rgb in product([2 * digit for digit in "0123456789abcdef"], repeat=3)
    ]
    points = oklab(names)
    lightness, chroma = points[:, 0], np.hypot(points[:, 1], points[:, 2])
    kept = np.flatnonzero((abs(lightness - 0.61) < 0.29) & (abs(chroma - 0.13) < 0.07))
    return [names[at] for at in kept], np.asfortranarray(points[kept])
