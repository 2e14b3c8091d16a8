"""Starting inputs for the fuzzers. Run it with a folder's name to write them there, by target."""

import io
import json
import math
import struct
import sys
from pathlib import Path

from binaries import LARGE, SMALL, container, dll
from PIL import Image

TINY = container([("block0.layer0.layer", bytes(8)), ("block1.layer0.layer", b"ab")])


def message(payload, **fields):
    text = json.dumps({"index": 1, **fields}, separators=(",", ":")).encode()
    return b"NRMS" + struct.pack("<IQ", len(text), len(payload)) + text + payload


# 32 zeros as one run-length block.
ZSTD_ZEROS = bytes.fromhex("28b52ffd202003010000")


def still(kind, mode="RGB", frames=1, **options):
    exif = Image.Exif()
    exif.update({271: "Pear", 274: 6, 282: 300})
    if kind != "TIFF":
        exif[0x8769] = {0xA002: 6, 0x829A: 0.25}
    pictures = [Image.linear_gradient("L").resize((6, 5)).rotate(90 * i).convert(mode) for i in range(frames)]
    more = {"save_all": True, "append_images": pictures[1:]} if frames > 1 else {}
    file = io.BytesIO()
    pictures[0].save(file, kind, exif=exif, icc_profile=b"profile", dpi=(72, 72), **more, **options)
    return file.getvalue()


def safetensors(prefix="block0.layer0.", **shapes):
    header, size = {"__metadata__": {"format": "dlssnr-logical-v18", "fully_logical": "true"}}, 0
    for suffix, shape in shapes.items():
        end = size + 2 * math.prod(shape)
        header[prefix + suffix] = {"dtype": "F16", "shape": shape, "data_offsets": [size, end]}
        size = end
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


def fatbin(code):
    entry = struct.pack("<HHIQ12xI32x", 1, 0x101, 64, len(code), 89) + code
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


SEEDS = {
    "safetensors": [
        safetensors(attn_cos_skip=[32], qkv_weight=[2, 3]),
        safetensors(weight1=[32, 128]),
        safetensors("block0.stem0.", weight=[2, 1, 3, 3]),
        safetensors("", scale=[3], bias=[3]),
    ],
    "generation": [
        b"MZ\0\0" + struct.pack("<II", 16, 1098144) + bytes(range(124)) * 3,
        b"MZ\0\0" + struct.pack("<II", 32, 0) + bytes(range(100)) * 3,
        b"\x7fELF" + struct.pack("<II", 2174944, 2192992) + bytes(372),
    ],
    "fatbin": [b"MZ" + fatbin(b".visible .entry one(\n.entry two(") + fatbin(ZSTD_ZEROS)],
    "message": [
        message(bytes(32), colour={"layout": "rgba"}, controls={"profile": "natural", "intensity": 1}) * 2,
        message(
            bytes(76),
            colour={"layout": "yuv", "subsampling": "420"},
            motion={"scale": [1, 2], "rect": [0, 0, 2, 2]},
        ),
        message(ZSTD_ZEROS, colour={"layout": "bgra", "planes": [{"zstd": 10, "stride": 16, "offset": 0}]}),
        message(
            b"",
            colour={"layout": "grey", "planes": [{"shared": True, "offset": 4000}]},
            mask={"shared": True, "offset": 9, "width": 3, "height": 1, "channels": 4, "sample": "f16"},
            output={"shared": True, "offset": 4080},
        ),
        message(
            b"",
            wait=True,
            colour={"layout": "bgra", "planes": [{"gpu": True, "offset": 0}]},
            depth={"gpu": True, "offset": 32, "stride": 32},
            output={"gpu": True, "offset": 992},
        ),
        message(b"", gpu={"bytes": 9, "memory_type": 1, "device_uuid": "a" * 36, "driver_uuid": "-" * 36}),
        message(b"NRSTATE\0" + struct.pack("<4I88xIf", 1, 1, 1, 1, 1, 1) + bytes(44)),
        message(
            bytes(8), colour={"layout": "grey"}, phases=[0.5, 0.25], output={"shared": True, "offset": 4072}
        ),
        message(
            b"NRSTATE\0"
            + struct.pack("<4I88xIf7x", 3, 5, 1, 1, 0, 1)
            + b'{"layout":"yuv","subsampling":"420"}'.ljust(2048, b"\0")
            + b'{"intensity":0.5}'.ljust(2048 + 32, b"\0")
        ),
    ],
    "mlxdlss": [
        b"\x04" + bytes(4 + 48) * 2,
        b"\x02\x09\0\0\0" + bytes(6),
        b"\x0f\x16\0\0\0" + bytes(12 + 24 + 12),
        b"\x10" + bytes(24),
    ],
    "pe": [dll({LARGE: TINY, SMALL: TINY}), dll({SMALL: TINY}, pe32=True, language=0, after=[b"x"]), dll({})],
    "settings": [
        b"profile=natural intensity=0.5\tauto_mask=true style_index=3",
        b"passes=2 view=split scene_cut=1e-2",
    ],
    "still": [
        still("PNG", "P", transparency=0),
        still("PNG", "RGBA", 2, blend=1, disposal=2),
        still("GIF", "P", 2, loop=2, transparency=0, comment=b"a"),
        still("JPEG", "CMYK"),
        still("MPO", "L", 2),
        still("WEBP", "RGBA", 2),
        *(still("TIFF", mode, 2) for mode in ("1", "P", "RGBA", "F", "CMYK", "YCbCr")),
        b"\0\0\0\x10dimg\0\1\0\2\0\2\0\3",
    ],
    "truncation": [
        b"\0\0" + bytes(30) + b"\xa1\xdc\xab\x8c" + bytes(100),
        b"\1\0RIFF\4\0\0\0AVI RIFF\4\0\0\0",
        b"\3\1\0\x09\0\0\1" + bytes(12),
        b"\7\0\0\0\1\xe0\0\0\0\0\1\xba\x44" + bytes(9),
        b"\x09\0OggS\0\4" + bytes(20) + b"\1\1a",
    ],
    "video_checkpoint": [
        b'{"settings":{},"inputs":{},"encoding":[],"video":1,"last_time":-5,"journals":[{"bytes":1,"crc":2}]}\0state',
        struct.pack("<16q12Q", *range(16), 2, 1, *[0] * 10) + b"abc",
    ],
    "web": [
        b"Rbytes=3-9",
        b"H127.0.0.1:7651",
        'N-it\'s "é".MP4'.encode(),
        b"Oprofile=natural&auto-mask&start=1.5&extension=mkv&intensity=1e-1&fps=60000/1001",
        b'J{"name":"a.mp4","state":"running","extension":"mp4","frames":2,"options":{"passes":"2"}}',
    ],
    "mask_answers": [b"ok 5 " + b"a" * 64 + b"\nok\nabcdeferror no model\n"],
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
