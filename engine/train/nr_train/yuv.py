"""4:2:0 and the codecs. A clip is [frame, row, column, RGB], and planes are [frame, plane, row, column]."""

import io
from fractions import Fraction
from typing import Literal

import av
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

# BT.709 in limited range, with chroma about 0.
FROM_RGB = torch.tensor([[0.1826, 0.6142, 0.0620], [-0.1006, -0.3386, 0.4392], [0.4392, -0.3989, -0.0403]])
TO_RGB = FROM_RGB.inverse()


def to_codes(clip: Tensor) -> Tensor:
    return (clip * 255).round().clamp(0, 255).to(torch.uint8)


def to_planes(clip: Tensor) -> tuple[Tensor, Tensor]:
    planes = (clip @ FROM_RGB.T).permute(0, 3, 1, 2)
    return planes[:, :1], avg_pool2d(planes[:, 1:], 2)


def from_planes(luma: Tensor, chroma: Tensor, mode: str = "bilinear") -> Tensor:
    planes = torch.cat([luma, interpolate(chroma, scale_factor=2, mode=mode)], 1)
    return planes.permute(0, 2, 3, 1) @ TO_RGB.T


def subsampled(clip: Tensor) -> Tensor:
    luma, chroma = ((planes * 255).round() / 255 for planes in to_planes(clip))
    return from_planes(luma, chroma).clamp(0, 1)


def through_jpeg(still: Tensor, quality: int, subsampling: str) -> Tensor:
    file = io.BytesIO()
    Image.fromarray(to_codes(still[0]).numpy()).save(file, "JPEG", quality=quality, subsampling=subsampling)
    return torch.from_numpy(np.array(Image.open(file)))[None] / 255


def round_trip(
    packed: Tensor, width: int, height: int, codec: Literal["h264", "mpeg4"], **options: str
) -> Tensor:
    """Takes and returns the bytes of yuv420p frames. The options are the encoder's."""
    encoder, decoder = av.CodecContext.create(codec, "w"), av.CodecContext.create(codec, "r")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base = Fraction(1, 25)
    # Without cpu-independent, x264's AVX-512 code gives other bytes from one run to the next.
    encoder.options = options | (
        {"preset": "fast", "x264-params": "cpu-independent=1"} if codec == "h264" else {}
    )
    encoder.thread_count = decoder.thread_count = 1
    pictures = [av.VideoFrame.from_ndarray(one.reshape(-1, width).numpy(), "yuv420p") for one in packed]
    for number, picture in enumerate(pictures):
        picture.pts = number
    packets = [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]
    decoded = [picture.to_ndarray() for packet in [*packets, None] for picture in decoder.decode(packet)]
    return torch.from_numpy(np.stack(decoded))


def through_h264(clip: Tensor, crf: float) -> Tensor:
    frames, height, width, _ = clip.shape
    luma, chroma = to_planes(clip.clamp(0, 1))
    packed = to_codes(torch.cat([luma.flatten(1) + 16 / 255, chroma.flatten(1) + 128 / 255], 1))
    codes = round_trip(packed, width, height, "h264", crf=f"{crf:.1f}").float()
    luma, chroma = codes[:, None, :height] - 16, codes[:, height:].reshape(frames, 2, height // 2, -1) - 128
    return from_planes(luma / 255, chroma / 255).clamp(0, 1)
