"""The default models, on photos and footage that others made."""

import numpy as np
import pytest
from masking import SHOWN, carphone, client, masks_of_stills, photo, python, read, read_frames, write_frames
from PIL import Image
from programs import ffmpeg

# Places in the photo of the astronaut.
FACE, SUIT, WALL = np.s_[95:150, 200:250], np.s_[300:420, 120:260], np.s_[20:200, 480:510]


def test_people_faces_and_background():
    picture = [photo("astronaut.png")]
    (people,), (faces,), (background,) = (
        masks_of_stills(picture, k) for k in ("people", "faces", "background")
    )
    assert people[FACE].min() == people[SUIT].min() == faces[FACE].min() == 255
    assert people[WALL].max() == faces[WALL].max() == faces[SUIT].max() == 0
    assert (background == 255 - people).all()
    for mask in (people, faces):
        assert max(np.abs(np.diff(mask.astype(int), axis=axis)).max() for axis in (0, 1)) < 64


def test_nobody_is_found_where_there_is_nobody():
    pictures = [photo(name) for name in ("chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png")]
    pictures += [np.zeros(shape, np.uint8) for shape in ((1, 1, 3), (3, 2000, 3), (900, 2, 3))]
    assert [mask.max() for mask in masks_of_stills(pictures, "people")] == [0] * len(pictures)


def test_several_small_faces_in_a_wide_picture():
    wide = photo("grass.png", (960, 400)).copy()
    places = [(20, 20), (380, 180), (740, 90)]
    for x, y in places:
        wide[y : y + 200, x : x + 200] = photo("astronaut.png", (200, 200))
    (faces,) = masks_of_stills([wide], "faces")
    assert [faces[y + 46, x + 88] > 240 for x, y in places] == [True] * 3 and (faces > 128).mean() < 0.02


@pytest.mark.parametrize(
    "options",
    [[], ["--processing-scale", 0.5, "--colour-strength", 3], ["--transfer", "pq", "--profile", "natural"]],
)
def test_samples_are_untouched_where_the_mask_is_0(network, options):
    picture = photo("astronaut.png", (160, 160))
    Image.fromarray(picture).save("in.png")
    look = ["--mask-from", "faces", "--model", network, "--warmup", 0, *options]
    client("video", "in.png", "out.png", *look)
    client("video", "in.png", "mask.png", *look, "--view", "mask")
    changed, mask = (read("out.png") != picture).any(2), read("mask.png")[..., 0]
    assert not changed[mask == 0].any() and changed[mask == mask.max()].mean() > 0.5 and mask.mean() < 16


def test_the_mask_is_steadier_than_its_frames_alone_and_begins_anew_at_a_cut():
    noise = np.random.default_rng(1).normal(0, 8, (16, 144, 176, 3))
    frames = (carphone(1) + noise).clip(0, 255).astype(np.uint8)
    frames[13:] = photo("astronaut.png", (176, 144))
    write_frames(frames)
    client("video", "in/##.png", "out/##.png", "--mask-from", "people", *SHOWN)
    steady, alone = (
        np.array(read_frames("out"), int)[..., 0],
        np.array(masks_of_stills(frames, "people"), int),
    )
    assert np.abs(np.diff(steady[5:13], axis=0)).mean() < 0.3 * np.abs(np.diff(alone[5:13], axis=0)).mean()
    assert (steady[13] == alone[13]).all()


def test_a_moving_mask_leaves_no_trail():
    whole = photo("astronaut.png", (256, 256))
    frames = [np.ascontiguousarray(whole[:160, x : x + 200]) for x in range(0, 48, 6)]
    write_frames(frames)
    client("video", "in/##.png", "out/##.png", "--mask-from", "faces", *SHOWN)
    steady, (alone,) = read_frames("out")[-1][..., 0], masks_of_stills(frames[-1:], "faces")
    centres = [np.average(np.arange(200), weights=mask.sum(0)) for mask in (steady, alone)]
    assert abs(centres[0] - centres[1]) < 3


@pytest.mark.parametrize(
    ("name", "making"),
    [
        ("in.y4m", "-pix_fmt yuv420p"),
        ("in.mkv", "-pix_fmt yuv422p10le -c:v ffv1 -vf setfield=tff"),
        ("in.y4m", "-pix_fmt gray"),
        ("in.png", "-pix_fmt rgba64be"),
        ("in.exr", "-vf lutrgb=r=gammaval(2.2):g=gammaval(2.2):b=gammaval(2.2) -pix_fmt gbrpf32le"),
    ],
)
def test_a_face_is_found_in_any_format(name, making):
    Image.fromarray(photo("astronaut.png")[:256, :384]).save("source.png")
    ffmpeg("-i", "source.png", "-strict", -1, *making.split(), name)
    client("video", name, f"shown-{name}", "--mask-from", "faces", *SHOWN)
    data = ffmpeg("-i", f"shown-{name}", "-pix_fmt", "gray", "-f", "rawvideo", "-")
    mask = np.frombuffer(data, np.uint8).reshape(256, 384)
    assert mask[FACE].min() > 250 and mask[:, :120].max() < 2


def test_batch_finds_a_face_that_is_stored_on_its_side():
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.rot90(photo("astronaut.png")[:256])).save("in1.png", exif=exif)
    client("batch", "in#.png", "out#.png", "--mask-from", "faces", *SHOWN)
    assert (
        np.rot90(read("out1.png"), -1)[..., 0] == masks_of_stills([photo("astronaut.png")[:256]], "faces")
    ).all()


def test_the_auto_mask_takes_a_found_mask_as_it_does_a_given_one(network):
    Image.fromarray(photo("astronaut.png", (128, 128))).save("in.png")

    def rendered(*options):
        client("video", "in.png", "out.png", "--overwrite", "--model", network, "--warmup", 0, *options)
        return read("out.png")

    Image.fromarray(rendered("--mask-from", "faces", "--view", "mask")).save("mask.png")
    skin = ["--auto-mask", "--skin-structure", 3]
    found = rendered("--mask-from", "faces", *skin)
    assert (found == rendered("--mask", "mask.png", "--mask-is-skin", *skin)).all()
    assert (found != rendered("--mask", "mask.png", *skin)).any()


SESSION = """
import errno, sys, nrclient, numpy as np, pytest
from PIL import Image
frames, wanted = ([np.asarray(Image.open(f"{f}/{n:02}.png")) for n in range(1, 9)] for f in ("in", "out"))
look = {"mask_from": "faces", "model": sys.argv[1], "warmup": 0}
skin = {"auto_mask": True, "skin_structure": 2}
with nrclient.Session(176, 144, **look) as session:
    for number in range(8):
        assert np.array_equal(session.process(frames[number], **skin if number == 0 else {}), wanted[number])
        state = session.save() if number == 6 else state if number else None
    assert session.last_mask.shape == (144, 176) and session.last_mask.max() == 255
    session.restore(state, 7)
    for frame in frames[2:7]:
        session.finder.find(frame)
    assert np.array_equal(session.process(frames[7]), wanted[7])
    pytest.raises(ValueError, session.process, frames[0], mask=session.last_mask).match("not both")
assert np.array_equal(nrclient.render(Image.open("in/01.png"), **look, **skin), wanted[0])
pytest.raises(ValueError, nrclient.render, frames[0], mask_from="cats").match("people, faces or background")
missing = pytest.raises(nrclient.Error, nrclient.render, frames[0], mask_from="faces", mask_model="absent")
assert missing.match("no file or folder") and missing.value.errno == errno.ENOTSUP
"""


def test_python_gives_the_bytes_of_the_command_line(network):
    write_frames(carphone(8))
    look = ["--mask-from", "faces", "--model", network, "--warmup", 0, "--auto-mask", "--skin-structure", 2]
    client("video", "in/##.png", "out/##.png", *look)
    python("-c", SESSION, network)
