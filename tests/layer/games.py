"""Runs programs under nr-client play on lavapipe, and says what the server makes of their frames."""

import json
import os
import socket
import struct
import subprocess
import tempfile
from dataclasses import dataclass

import numpy as np
from programs import BUILD, TIMEOUT, run
from wire import Client

CLIENT = BUILD / "nr-client"
GAME = BUILD / "tests/game"
LAVAPIPE = (BUILD / "lavapipe").resolve()

# No frame is late on a busy machine.
PATIENT = ["--deadline", 60000]

# Messages of clients/layer/messages.h: the first of a 16x16 swapchain, and one that changes nothing.
OPENING = struct.pack("<11I108x", 1, 0, 16, 16, 1, 0, 8, 0, 0, 0, 0)
ADJUSTMENT = struct.pack("<2I8204x", 1, 5)

VALIDATION = "VK_LAYER_KHRONOS_validation"
DISPLAY = "VK_LAYER_NR_test_display"


def on_lavapipe(*layers, **variables):
    """Lavapipe is newer than the system's X libraries, so programs get its own."""
    drivers = ":".join(map(str, LAVAPIPE.glob("share/vulkan/icd.d/lvp_icd*.json")))
    return {
        **os.environ,
        "LD_LIBRARY_PATH": str(LAVAPIPE / "lib"),
        "VK_ICD_FILENAMES": drivers,
        "VK_DRIVER_FILES": drivers,
        "VK_LAYER_PATH": f"{LAVAPIPE}/share/vulkan/explicit_layer.d:{BUILD}/tests/display",
        "VK_INSTANCE_LAYERS": ":".join(layers),
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
        **variables,
    }


def playing(daemon, *options):
    """The start of a command line. With no daemon it has a private server."""
    server = ["--server", daemon.address] if daemon else ["--backend", "cpu", "--threads", 1]
    return [CLIENT, "play", "--quiet", *server, *PATIENT, *options, "--"]


def adjust(*options, **how):
    return run(CLIENT, "adjust", *options, **how).stdout.decode()


def games():
    return json.loads(run(CLIENT, "status", "--json").stdout)["games"]


def swapchain():
    ((only,),) = (game["swapchains"] for game in games())
    return only


def sender_on(path):
    """The id of the process that answers on a run's socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        connection.connect(str(path))
        connection.send(ADJUSTMENT)
        ((_, _, credentials),) = connection.recvmsg(1 << 16, 64)[1]
    return struct.unpack("3i", credentials)[0]


class Program:
    """A running program, whose output is `log`."""

    def __init__(self, *command, env, **streams):
        self.file = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        streams = {"stdout": self.file, "stderr": self.file, **streams}
        self.process = subprocess.Popen(list(map(str, command)), env=env, **streams)

    @property
    def log(self):
        with open(self.file.name) as file:
            return file.read()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.file.close()


# Vulkan's codes for colour spaces, and what the protocol calls them.
SRGB, SCRGB, HDR10, PASS_THROUGH = 0, 1000104002, 1000104008, 1000104013
SPACES = {SRGB: {}, SCRGB: {"transfer": "linear"}, HDR10: {"transfer": "pq", "primaries": "bt2020"}}


@dataclass(frozen=True)
class Format:
    code: int
    sample: str
    is_bgr: bool = False
    bits: int = 0

    def pictures(self, count, width=45, height=23):
        """A moving ramp with noise and with every alpha, as RGBA."""
        random = np.random.default_rng(width)
        ramp = np.linspace(0.2, 0.7, width + count)[:, None] * [1, 0.7, 0.4]
        frames = np.empty((count, height, width, 4))
        for i, frame in enumerate(frames):
            frame[..., :3] = (ramp[i : i + width] + random.normal(0, 0.05, (height, width, 3))).clip(0, 1)
            frame[..., 3] = random.integers(0, 4, (height, width)) / 3
        if self.sample == "f16":
            return frames.astype("<f2")
        return (frames * (2**self.bits - 1)).round().astype("u1" if self.bits == 8 else "<u2")

    def stored(self, picture):
        """The bytes of a swapchain's image."""
        ordered = picture[..., [2, 1, 0, 3]] if self.is_bgr else picture
        if self.bits != 10:
            return ordered.tobytes()
        low, middle, high, alpha = np.moveaxis(ordered.astype("<u4"), -1, 0)
        return (low | middle << 10 | high << 20 | alpha // 341 << 30).tobytes()


FORMATS = {
    "rgba8": Format(37, "u8", bits=8),
    "rgba8-srgb": Format(43, "u8", bits=8),
    "bgra8": Format(44, "u8", True, 8),
    "bgra8-srgb": Format(50, "u8", True, 8),
    "argb10": Format(58, "u16", True, 10),
    "abgr10": Format(64, "u16", bits=10),
    "rgba16": Format(91, "u16", bits=16),
    "half": Format(97, "f16"),
}
BGRA = FORMATS["bgra8"]


def rendered(daemon, pictures, form=BGRA, space=SRGB, controls=None, **settings):
    """What a live session makes of these pictures, through a client that shares no code with the layer."""
    height, width = pictures[0].shape[:2]
    colour = {
        "layout": "rgba",
        "sample": form.sample,
        **SPACES[space],
        **({"bits": 10} if form.bits == 10 else {}),
    }
    with Client.unix(daemon.socket) as client:
        client.open(0, width, height, **{"class": "live"}, **settings)
        replies = [
            client.frame(0, i, picture.tobytes(), colour=colour, controls=controls or {})
            for i, picture in enumerate(pictures)
        ]
    return [np.frombuffer(reply.payload, pictures.dtype).reshape(height, width, 4) for reply in replies]


class Game(Program):
    """game.c, under the validation layer. The log must end with the lines that hold `says`, and no others."""

    def __init__(self, *prefix, says=(), layers=(VALIDATION, DISPLAY), **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__(*prefix, GAME, env=on_lavapipe(*layers, **variables), **pipes)
        self.says, self.forms = says, {}

    def ask(self, order, data=b""):
        self.process.stdin.write(order.encode() + b"\n" + data)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, self.log
        return answer

    def open(self, pictures, form=BGRA, space=SRGB, window=0):
        height, width = pictures[0].shape[:2]
        self.process.stdin.write(f"open {window} {width} {height} {form.code} {space}\n".encode())
        self.forms[window] = form

    def stored(self, pictures):
        return [form.stored(picture) for form, picture in zip(self.forms.values(), pictures, strict=True)]

    def shows(self, drawn, expected, result=0):
        """Presents a picture, or a list with one for each window."""
        drawn, expected = (
            self.stored(each if isinstance(each, list) else [each]) for each in (drawn, expected)
        )
        assert int(self.ask("present", b"".join(drawn))) == result
        return [self.process.stdout.read(len(each)) for each in drawn] == expected

    def shows_all(self, drawn, expected):
        return all(self.shows(*pair) for pair in zip(drawn, expected, strict=True))

    def __exit__(self, failure, *rest):
        try:
            if not failure:
                self.process.stdin.close()
                assert self.process.wait(TIMEOUT) == 0, self.log
                lines = self.log.splitlines()
                assert len(lines) == len(self.says), self.log
                assert all(words in line for words, line in zip(self.says, lines, strict=True)), self.log
        finally:
            super().__exit__()
