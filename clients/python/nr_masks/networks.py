"""MediaPipe's networks, run by LiteRT."""

from dataclasses import dataclass

import numpy as np

from .errors import optional_import
from .regions import Floats, Scene, Square, sigmoid

with optional_import():
    from PIL import Image


class Network:
    """Takes a square of RGB, from `darkest` to 1. One thread gives the same sums on any number of cores."""

    def __init__(self, weights: bytes, darkest: float = 0) -> None:
        with optional_import():
            from ai_edge_litert.interpreter import Interpreter
        self._interpreter = Interpreter(model_content=weights, num_threads=1)
        self._interpreter.allocate_tensors()
        (given,) = self._interpreter.get_input_details()
        self._input = given["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._darkest = darkest
        self.side = int(given["shape"][1])

    def run(self, image: Image.Image) -> list[Floats]:
        pixels = np.asarray(image).astype(np.float32)
        pixels *= (1 - self._darkest) / 255
        pixels += self._darkest
        self._interpreter.set_tensor(self._input, pixels[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output)[0] for output in self._outputs]


@dataclass(frozen=True)
class Detection:
    """In pixels of the picture. The first point is the box's centre, and a face's next two are its eyes."""

    score: float
    size: float
    points: Floats


class Detector:
    """A single-shot detector. Each of its `layers` has so many cells a side, and anchors in a cell."""

    def __init__(self, weights: bytes, layers: list[tuple[int, int]]) -> None:
        self._network = Network(weights, darkest=-1)
        self._anchors = np.concatenate(
            [
                np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, 0)
                for cells, count in layers
            ]
        )

    def detect(self, scene: Scene, square: Square, least_score: float) -> list[Detection]:
        boxes, logits = self._network.run(scene.cut_out(square, self._network.side))
        scores = sigmoid(logits[:, 0])
        found = []
        for anchor in np.flatnonzero(scores > least_score):
            pairs = boxes[anchor].reshape(-1, 2) / self._network.side
            points = square.place(np.delete(pairs, 1, 0) + self._anchors[anchor])
            found.append(Detection(float(scores[anchor]), float(pairs[1].max()) * square.side, points))
        return [each for each in found if each.size >= 1]


def merged(detections: list[Detection]) -> list[Detection]:
    """The best first, each the mean of those around it, which jitters less than any one of them."""
    left, result = sorted(detections, key=lambda each: -each.score), []
    while left:
        best = left[0]
        is_near = [np.hypot(*(each.points[0] - best.points[0])) < 0.5 * best.size for each in left]
        near = [each for each, chosen in zip(left, is_near, strict=True) if chosen]
        left = [each for each, chosen in zip(left, is_near, strict=True) if not chosen]
        scores = [each.score for each in near]
        size = np.average([each.size for each in near], 0, scores)
        result.append(
            Detection(best.score, float(size), np.average([each.points for each in near], 0, scores))
        )
    return result
