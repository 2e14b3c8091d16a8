"""Starting inputs for the fuzzers. Run it with a folder's name to write them there, by target."""

import json
import math
import struct
import sys
from pathlib import Path

from binaries import LARGE, SMALL, container, dll

TINY = container([("block0.layer0.layer", bytes(8)), ("block1.layer0.layer", b"ab")])


def message(payload, **fields):
    text = json.dumps({"index": 1, **fields}, separators=(",", ":")).encode()
    return b"NRMS" + struct.pack("<IQ", len(text), len(payload)) + text + payload


# 32 zeros as one run-length block.
ZSTD_ZEROS = bytes.fromhex("28b52ffd202003010000")


def safetensors(**shapes):
    header, size = {"__metadata__": {"format": "dlssnr-logical-v18", "fully_logical": "true"}}, 0
    for suffix, shape in shapes.items():
        end = size + 2 * math.prod(shape)
        header[f"block0.layer0.{suffix}"] = {"dtype": "F16", "shape": shape, "data_offsets": [size, end]}
        size = end
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


def fatbin(code):
    entry = struct.pack("<HHIQ12xI32x", 1, 0x101, 64, len(code), 89) + code
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


SEEDS = {
    "safetensors": [safetensors(attn_cos_skip=[32], qkv_weight=[2, 3]), safetensors(weight1=[32, 128])],
    "fatbin": [b"MZ" + fatbin(b".visible .entry one(\n.entry two(") + fatbin(ZSTD_ZEROS)],
    "message": [
        message(bytes(32), colour={"layout": "rgba"}, controls={"profile": "natural", "intensity": 1}) * 2,
        message(
            bytes(76),
            colour={"layout": "yuv", "subsampling": "420"},
            motion={"scale": [1, 2], "rect": [0, 0, 2, 2]},
        ),
        message(ZSTD_ZEROS, colour={"layout": "rgba", "planes": [{"zstd": 10, "stride": 16, "offset": 0}]}),
        message(
            b"",
            colour={"layout": "grey", "planes": [{"shared": True, "offset": 4000}]},
            mask={"shared": True, "offset": 9, "width": 3, "height": 1, "channels": 4, "sample": "f16"},
            output={"shared": True, "offset": 4080},
        ),
        message(b"NRSTATE\0" + struct.pack("<4I88xIf", 1, 1, 1, 1, 1, 1) + bytes(44)),
    ],
    "pe": [dll({LARGE: TINY, SMALL: TINY}), dll({SMALL: TINY}, pe32=True, language=0, after=[b"x"]), dll({})],
    "settings": [
        b"profile=natural intensity=0.5\tauto_mask=true style_index=3",
        b"passes=2 view=split scene_cut=1e-2",
    ],
    "container": [TINY, container([])],
    "y4m": [
        b"YUV4MPEG2 W2 H2 F25:1 Ip A1:1 C420jpeg XYSCSS=420JPEG\n" + b"FRAME\nabcdef" * 2,
        b"YUV4MPEG2 C420p10 W1 H1 Im XCOLORRANGE=FULL XLENGTH=2\n" + b"FRAME Itii\nabcdef" * 2,
        b"YUV4MPEG2 W1 H1 F2147483647:2147483646 A2147483647:2147483646 C444alpha\nFRAME\nabcd",
        b"YUV4MPEG2 W3 H1 Cmono12 XCOLORRANGE=LIMITED\nFRAME\nabcdef",
    ],
}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(SEEDS[target]):
        (folder / f"seed-{i}").write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write_seeds(name, Path(sys.argv[1]) / name)
