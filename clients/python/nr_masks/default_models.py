"""Faces and people, from MediaPipe's networks. Each looks at one picture alone."""

import math
from dataclasses import dataclass

import numpy as np

from .errors import optional_import
from .networks import Detector, Network, merged
from .regions import Floats, Scene, Square, ramp, resized
from .weights import Weights

with optional_import():
    from PIL import Image, ImageDraw

# These bound the time that a crowd or a panorama takes.
_MOST_FACES = 12
_MOST_CLOSER_LOOKS = 2
_MOST_TILES = 4

# A face that is less than this share of the picture's longer side is too small for one look at all of it.
_SMALL_FACE = 1 / 12

_OUTLINE_SIDE = 96
_TURNS = np.linspace(0, 2 * math.pi, 48, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)]).astype(np.float32)


def _trust(value: float, low: float, high: float) -> float:
    """A hard threshold would make a doubtful find flicker."""
    return float(ramp(np.array(value, np.float32), low, high))


@dataclass(frozen=True)
class _Face:
    square: Square
    landmarks: Floats  # in fractions of the square
    trust: float

    def outline(self) -> Floats:
        """The landmarks' hull, stretched upwards, since they end halfway up the forehead."""
        hull = self.landmarks[(self.landmarks @ _DIRECTIONS).argmax(0)]
        hull[:, 1] -= 0.2 * (0.5 - hull[:, 1]).clip(0)
        image = Image.new("F", (_OUTLINE_SIDE, _OUTLINE_SIDE))
        corners = ((hull - 0.5) * 1.04 + 0.5) * _OUTLINE_SIDE
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), self.trust)
        return np.asarray(image)


def _tiles(scene: Scene) -> list[Square]:
    """Squares that overlap, along the longer side."""
    short, long = sorted((scene.width, scene.height))
    if long < 1.2 * short:
        return [scene.whole()]
    count = min(math.ceil(long / short + 0.1), _MOST_TILES)
    side = max(short, long / (count - 0.1))
    places = np.linspace(side / 2, long - side / 2, count).tolist()
    is_wide = scene.width > scene.height
    return [Square(at, short / 2, side) if is_wide else Square(short / 2, at, side) for at in places]


class Faces:
    def __init__(self, weights: Weights) -> None:
        self._far = Detector(weights["face_detection_full_range_sparse"], [(48, 1)])
        self._near = Detector(weights["face_detection_short_range"], [(16, 2), (8, 6)])
        self._mesh = Network(weights["face_landmark"])

    def find(self, scene: Scene) -> list[_Face]:
        """The mesh has the last word on all but the surest detections, which it would refuse in profile."""
        detections = self._near.detect(scene, scene.whole(), 0.5)
        for tile in _tiles(scene):
            detections += self._far.detect(scene, tile, 0.35)
        faces = []
        for each in merged(detections)[:_MOST_FACES]:
            across, down = each.points[2] - each.points[1]
            x, y = each.points[0].tolist()
            square = Square(x, y, 1.5 * each.size, math.atan2(down, across))
            landmarks, logit = self._mesh.run(scene.cut_out(square, self._mesh.side))
            trust = max(
                _trust(each.score, 0.8, 0.9), _trust(each.score, 0.35, 0.5) * _trust(logit.item(), 0, 6)
            )
            if trust > 0:
                faces.append(
                    _Face(square, landmarks.reshape(-1, 3)[:, :2] / np.float32(self._mesh.side), trust)
                )
        return faces

    def segment(self, scene: Scene) -> Floats:
        mask = scene.empty_mask()
        for face in self.find(scene):
            scene.paste(mask, face.square, face.outline())
        return mask


class People:
    """The segmenter was made for pictures of people, and marks a guitar or a cat where it finds none. So it
    counts only where a face or a body has been detected."""

    def __init__(self, weights: Weights) -> None:
        self._faces = Faces(weights)
        self._bodies = Detector(weights["pose_detection"], [(28, 2), (14, 2), (7, 6)])
        self._segmenter = Network(weights["selfie_segmentation"])

    def _body_trust(self, scene: Scene, mask: Floats) -> float:
        """A body's box is around its head, and the segmenter must agree there, unless the body is sure."""
        bodies = self._bodies.detect(scene, scene.whole(), 0.5)
        agreed = [_trust(body.score, 0.5, 0.65) * scene.value_at(mask, *body.points[0]) for body in bodies]
        return max(agreed + [_trust(body.score, 0.7, 0.85) for body in bodies], default=0)

    def _look_closer(self, scene: Scene, mask: Floats, face: _Face) -> None:
        head = face.square
        square = Square(head.x, head.y + 1.8 * head.side, 6 * head.side)
        values = self._segmenter.run(scene.cut_out(square, self._segmenter.side))[0][..., 0]
        scene.paste(mask, square, values * face.trust)

    def segment(self, scene: Scene) -> Floats:
        side = self._segmenter.side
        mask = resized(self._segmenter.run(scene.shrunk((side, side)))[0][..., 0], scene.grid)
        faces = self._faces.find(scene)
        trust = max((face.trust for face in faces), default=0)
        if trust < 1 and mask.max() > 0.25:
            trust = max(trust, self._body_trust(scene, mask))
        mask = mask * np.float32(trust)
        small = [face for face in faces if face.square.side < 1.5 * _SMALL_FACE * scene.whole().side]
        missed = [face for face in small if scene.value_at(mask, face.square.x, face.square.y) < 0.9]
        for face in missed[:_MOST_CLOSER_LOOKS]:
            self._look_closer(scene, mask, face)
        for face in faces:
            scene.paste(mask, face.square, face.outline())
        return mask
