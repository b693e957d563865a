"""Holds the lines and filled shapes that are drawn on a page, as arrays, since a page may have many thousands."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

THICKEST_RULE, SHORTEST_RULE = 3.0, 5.0  # points
_FRAME_WIDTH = 0.5
_TRAITS = itemgetter("number", "color", "alpha", "isrect", "stroked")

Boxes = NDArray[np.float64]  # a row for each: x0, y0, x1, y1


class Shapes(NamedTuple):
    boxes: Boxes
    order: NDArray[np.float64]  # of drawing, among all the page's blocks
    colours: NDArray[np.int64]  # as 0xRRGGBB
    is_solid: NDArray[np.bool_]  # filled, and not seen through
    is_rectangle: NDArray[np.bool_]
    is_outline: NDArray[np.bool_]

    @classmethod
    def of(cls, blocks: Sequence[dict[str, Any]]) -> "Shapes":
        """Takes MuPDF's vector blocks."""
        table = np.column_stack(
            [
                np.array([one["bbox"] for one in blocks], np.float64).reshape(-1, 4),
                np.array([*map(_TRAITS, blocks)]).reshape(-1, 5),
            ]
        )
        table = table[table[:, 6] > 0]
        is_outline = table[:, 8] > 0
        is_solid = (table[:, 6] > 240) & ~is_outline
        return cls(table[:, :4], table[:, 4], table[:, 5].astype(np.int64), is_solid, table[:, 7] > 0, is_outline)

    def rules(self) -> Boxes:
        """Returns the level and the upright lines, with the four sides of each frame."""
        boxes = self.boxes[self.is_rectangle]
        is_thin = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]) <= THICKEST_RULE
        frames = boxes[~is_thin & self.is_outline[self.is_rectangle]] + np.array([1, 1, -1, -1]) * _FRAME_WIDTH
        sides = [frames[:, columns] for columns in ([0, 1, 2, 1], [0, 3, 2, 3], [0, 1, 0, 3], [2, 1, 2, 3])]
        return np.concatenate([boxes[is_thin], *sides])
