"""Numbered pictures for nr-client batch, written and read with OpenImageIO."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from programs import ROOT, run

CUBE = ROOT / "tests/data/blender/cube"
ROOM = ROOT / "tests/data/blender/room"
COMBINED = [f"ViewLayer.Combined.{letter}" for letter in "RGB"]


@dataclass
class Part:
    channels: dict
    spec: oiio.ImageSpec

    def stack(self, names):
        return np.stack([self.channels[name] for name in names], -1)

    @property
    def attributes(self):
        found = {one.name: one.value for one in self.spec.extra_attribs if one.name != "nr-server"}
        sides = "x y width height full_x full_y full_width full_height tile_width tile_height"
        types = [str(self.spec.channelformat(i)) for i in range(self.spec.nchannels)]
        return {**found, **{name: getattr(self.spec, name) for name in sides.split()}, "types": types}


def parts(path):
    file = oiio.ImageInput.open(str(path), unchanged())
    assert file, oiio.geterror()
    found = []
    while file.seek_subimage(len(found), 0):
        spec = oiio.ImageSpec(file.spec())
        pixels = file.read_image("float")
        found.append(Part({name: pixels[..., i] for i, name in enumerate(spec.channelnames)}, spec))
    return found


def unchanged():
    spec = oiio.ImageSpec()
    spec["oiio:UnassociatedAlpha"] = 1
    return spec


def rgb(path):
    (part,) = parts(path)
    return part.stack(COMBINED if COMBINED[0] in part.channels else "RGB")


def record(path):
    spec = parts(path)[0].spec
    return json.loads(spec.getattribute("nr-server") or spec.getattribute("tiff:PageName"))


def part(pixels, names="RGB", types="half", attributes=(), **geometry):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], len(names), types.split()[0])
    spec.channelnames = list(names)
    spec.alpha_channel = list(names).index("A") if "A" in list(names) else -1
    if " " in types:
        spec.channelformats = [oiio.TypeDesc(one) for one in types.split()]
    for name, value in geometry.items():
        setattr(spec, name, value)
    for name, value in dict(attributes).items():
        spec.attribute(name, *value) if isinstance(value, tuple) else spec.attribute(name, value)
    return spec, np.ascontiguousarray(pixels, "f4")


def write(path, *made):
    file = oiio.ImageOutput.create(str(path))
    for number, (spec, pixels) in enumerate(made):
        opened = (
            file.open(str(path), spec, "AppendSubimage")
            if number
            else file.open(str(path), [s for s, _ in made])
        )
        assert opened and file.write_image(pixels), file.geterror()
    file.close()


def write_all(pattern, frames, first=1, **options):
    for number, frame in enumerate(frames, first):
        write(str(pattern) % number, part(frame, **options))


def copy_cube(count=4):
    for number in range(1, count + 1):
        shutil.copy(CUBE / f"zip_half_{number:04}.exr", f"in_{number:04}.exr")


def grain(count, channels=3, size=(24, 16)):
    """Nearly one picture, so that there is no cut."""
    return np.random.default_rng(0).uniform(0.4, 0.6, (count, size[1], size[0], channels))


def contents(folder):
    return {file.name: file.read_bytes() for file in sorted(Path(folder).glob("[!.]*"))}


def command(build, *arguments, verb="batch"):
    """With a small private server, unless the arguments choose another."""
    own = [] if {"--server", "--model"} & set(arguments) else ["--model", build.shallow, "--threads", 1]
    return [str(word) for word in (build.folder / "nr-client", verb, *own, *arguments)]


def batch(build, *arguments, **options):
    return run(*command(build, "--quiet", *arguments), **options)


class Running:
    """A command whose messages can be watched."""

    def __init__(self, words, **options):
        self.file = Path("running.log")
        with open(self.file, "wb") as log:
            self.process = subprocess.Popen(words, stderr=log, **options)

    @property
    def log(self):
        return self.file.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
