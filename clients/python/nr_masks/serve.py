"""Finds masks for nr-client, whose clients/common/mask_finder.c is the other end.

It first writes a line: "ok EARLIER-FRAMES DIGEST". Then each request is a line of JSON and a packed picture,
and its answer is the line "ok" and a byte for each pixel. "error SENTENCE" may take the place of any line.
"""

import json
import os
from typing import Any, BinaryIO

import numpy as np

from .finder import Finder
from .pictures import from_planes, from_rgb
from .steadying import EARLIER_FRAMES

_SAMPLES = {"u8": np.uint8, "u16": np.uint16, "f16": np.float16, "f32": np.float32}


def _answer(finder: Finder, request: dict[str, Any], requests: BinaryIO) -> bytes:
    sample = np.dtype(_SAMPLES[request["sample"]])
    planes = []
    for rows, row_bytes in request["planes"]:
        data = requests.read(rows * row_bytes)
        if len(data) < rows * row_bytes:
            raise EOFError
        planes.append(np.frombuffer(data, sample).reshape(rows, -1))
    transfer, bits = request["transfer"], request["bits"]
    if request["layout"] in ("rgb", "rgba"):
        image = from_rgb(planes[0].reshape(len(planes[0]), -1, len(request["layout"])), transfer, bits)
    else:
        image = from_planes(planes, bits, request["matrix"], request["range"] == "full", transfer)
    size = (request["width"], len(planes[0]))
    return finder.find_in_image(
        image, size, request["orientation"], request["view"], request["reset"]
    ).tobytes()


def serve(finder: Finder, requests: BinaryIO, answers: BinaryIO) -> None:
    answers.write(os.fsencode(f"ok {EARLIER_FRAMES} {finder.digest}\n"))
    answers.flush()
    while (line := requests.readline()).endswith(b"\n"):
        answers.write(b"ok\n" + _answer(finder, json.loads(line), requests))
        answers.flush()
