"""What nr-client batch reads, and what it keeps."""

import os
import shutil
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from footage import rendered
from PIL import Image, PngImagePlugin
from programs import only_line, run
from sequences import (
    COMBINED,
    CUBE,
    ROOM,
    batch,
    command,
    contents,
    copy_cube,
    grain,
    part,
    parts,
    record,
    rgb,
    write,
    write_all,
)
from videos import same

pytestmark = pytest.mark.usefixtures("in_tmp_path")
EXR = ["in_####.exr", "out/####.exr"]
FLOW = ["--view", "flow", "--warmup", 0, "--transfer", "srgb"]


def assert_only_changed(before, after, changed, **attributes):
    old_parts, new_parts = parts(before), parts(after)
    assert len(old_parts) == len(new_parts)
    for old, new in zip(old_parts, new_parts, strict=True):
        assert list(new.channels) == list(old.channels)
        assert new.attributes == {**old.attributes, **attributes}
        for name, pixels in old.channels.items():
            assert np.array_equal(new.channels[name], pixels) != (name in changed), name


def motion_in(path):
    return (rgb(path)[..., :2] - 0.5) * 32


def test_blenders_layers_are_kept_and_each_frame_says_how_it_was_made(build):
    copy_cube(2)
    assert not batch(build, "in_%04d.exr", "out/####.exr", "--intensity", 0.7).log
    assert_only_changed("in_0002.exr", "out/0002.exr", COMBINED)
    made = record("out/0002.exr")
    assert (made["version"], made["frame"], made["index"], made["since"]) == (1, 2, 2, 1)
    assert made["model"] in build.model("inspect", build.shallow, "--json").stdout.decode()
    assert (made["precision"], made["settings"]["intensity"]) == ("fast", 0.7)


def test_blenders_vectors_have_y_up(release):
    copy_cube(2)
    batch(release, *EXR, *FLOW)
    cube = parts("in_0002.exr")[0].channels["ViewLayer.IndexOB.X"] > 0
    assert cube.sum() > 100
    assert np.median(motion_in("out/0002.exr")[cube], 0) == pytest.approx((-4, 2), abs=0.05)


def test_the_result_is_that_of_a_stream_with_the_same_planes(release):
    colour, motion, depth = grain(3) * 3, grain(3, 2) * 20 - 10, np.where(grain(3, 1) > 0.5, 1e10, 7)
    names = [*COMBINED, "ViewLayer.Vector.X", "ViewLayer.Vector.Y", "ViewLayer.Depth.Z"]
    write_all("in_%04d.exr", np.concatenate([colour, motion, depth], -1), 7, names=names, types="float")
    (motion * (1, -1)).astype("<f4").tofile("motion")
    depth.astype("<f4").tofile("depth")
    guides = ["--motion", "motion", "--depth", "depth", "--depth-mode", "closest-depth"]
    streamed = rendered(release, colour, *guides, "--transfer", "linear", "--first-index", 7)
    assert streamed.max() > 1.5
    for folder, options in (("passes", guides[4:]), ("planes", guides)):
        batch(release, EXR[0], f"{folder}/#.exr", *options)
        assert np.array_equal([rgb(f"{folder}/{number}.exr") for number in (7, 8, 9)], streamed)
    batch(release, EXR[0], "flat/#.exr")
    assert not np.array_equal(rgb("flat/9.exr"), streamed[2])


def test_premultiplied_colour_is_divided_by_its_alpha(release):
    colour = grain(1)[0] * 4
    alpha = np.where(np.arange(24) < 2, 0, 0.25)[None, :, None] * np.ones((16, 1, 1))
    write("in_0001.exr", part(np.dstack([colour * alpha, alpha]), "RGBA", "float"))
    write("straight_0001.exr", part(colour * (alpha > 0), types="float"))
    batch(release, *EXR)
    batch(release, "straight_####.exr", "out/straight_#.exr")
    assert np.allclose(rgb("out/0001.exr"), rgb("out/straight_1.exr") * alpha, atol=1e-6)


@pytest.mark.parametrize("sample", ["dwaa_half", "piz_half", "zip_float"])
def test_other_compressions_lose_nothing_more(build, sample):
    source = CUBE / f"{sample}_0002.exr"
    batch(build, CUBE / f"{sample}_####.exr", "out_#.exr", "--warmup", 0)
    if sample.startswith("dwaa"):
        assert_only_changed(source, "out_2.exr", COMBINED, compression="zip")
        batch(build, CUBE / f"{sample}_####.exr", "lossy_#.exr", "--keep-lossy", "--warmup", 0)
        assert parts("lossy_2.exr")[0].attributes["compression"] == "dwaa"
    else:
        assert_only_changed(source, "out_2.exr", COMBINED)


OWN = {"studio:shot": "sh010", "worldToCamera": ("matrix", tuple(map(float, range(16))))}
INSIDE = {"x": 5, "y": 3, "full_width": 40, "full_height": 24}


@pytest.mark.parametrize(
    "layout",
    [
        {"tile_width": 16, "tile_height": 8},
        INSIDE,
        {"x": -4, "y": -2, "full_width": 16, "full_height": 12, "tile_width": 8, "tile_height": 8},
        {"types": "half float half uint"},
        {"attributes": {"openexr:lineOrder": "decreasingY", "compression": "pxr24"}},
    ],
    ids=["tiles", "inside", "overscan", "mixed", "upwards"],
)
def test_plain_rgb_in_any_layout(build, layout):
    write("in_0001.exr", part(grain(1, 4)[0], [*"RGB", "id"], **{"attributes": OWN, **layout}))
    batch(build, *EXR)
    assert_only_changed("in_0001.exr", "out/0001.exr", list("RGB"))
    batch(build, EXR[0], "same_#.exr", "--intensity", 0)
    assert_only_changed("in_0001.exr", "same_1.exr", [])


def test_a_data_window_may_move_within_the_display_window(release):
    for number, pixels in enumerate(grain(2), 1):
        write(f"in_{number:04}.exr", part(pixels, **{**INSIDE, "x": 4 * number}))
        write(f"full_{number}.exr", part(np.pad(pixels, ((3, 5), (4 * number, 16 - 4 * number), (0, 0)))))
    batch(release, *EXR)
    batch(release, "full_#.exr", "out/full_#.exr")
    assert np.array_equal(rgb("out/0002.exr"), rgb("out/full_2.exr")[3:19, 8:32])


def write_parts(number, vectors="Vector"):
    def named(name, pixels, letters, **options):
        channels = [f"ViewLayer.{name}.{letter}" for letter in letters]
        return part(pixels, channels, attributes={"name": f"ViewLayer.{name}", **OWN}, **options)

    write(
        f"in_{number:04}.exr",
        named("Normal", grain(1)[0], "XYZ", types="float"),
        named("Combined", grain(number)[-1], "RGB"),
        named(vectors, np.full((16, 24, 4), (3, 1, 9, 9)), "XYZW", types="float"),
    )


def test_a_file_of_several_parts(build):
    write_parts(1), write_parts(2)
    batch(build, *EXR, *FLOW)
    assert_only_changed("in_0002.exr", "out/0002.exr", COMBINED)
    assert np.allclose((parts("out/0002.exr")[1].stack(COMBINED[:2]) - 0.5) * 32, (3, -1))


def test_a_deep_part_is_copied(release):
    deep = part(grain(1, 2)[0], "AZ", "float", {"name": "deep"}, deep=True)[0]
    samples = oiio.DeepData()
    samples.init(deep)
    samples.set_samples(5, 2)
    samples.set_deep_value(5, 1, 1, 42)
    file = oiio.ImageOutput.create("in_0001.exr")
    assert file.open("in_0001.exr", deep) and file.write_deep_image(samples) and file.close()
    assert "deep pixels cannot be rendered" in batch(release, *EXR, status=1).log
    os.rename("in_0001.exr", "deep.exr")
    write("flat.exr", part(grain(1)[0]))
    run("exrmultipart", "-combine", "-i", "flat.exr", "deep.exr", "-o", "in_0001.exr")
    batch(release, *EXR)
    assert oiio.ImageBuf("out/0001.exr", 1, 0).deep_value(5, 0, 0, 1, 1) == 42


def test_flags_name_other_renderers_passes(build):
    names = ["C.red", "C.green", "C.blue", "mv.u", "mv.v", "matte.A"]
    matte = np.broadcast_to((np.arange(24) < 12)[:, None], (2, 16, 24, 1))
    pixels = np.concatenate([grain(2), np.full((2, 16, 24, 2), 0.125), matte], -1)
    write_all("in_%04d.exr", pixels, names=names)
    assert "no colour pass; --colour-pass chooses among C, matte, mv" in batch(build, *EXR, status=1).log
    chosen = ["--colour-pass", "c", "--motion-pass", "mv", "--motion-format", "uv", "--motion-scale", "-1,1"]
    batch(build, *EXR, *chosen, *FLOW)
    assert np.allclose((parts("out/0002.exr")[0].stack(names[:2]) - 0.5) * 32, (-3, 2))

    batch(build, EXR[0], "masked_#.exr", "--color-pass", "C.red,C.green,C.blue", "--mask-pass", "matte.A")
    changed = parts("masked_2.exr")[0].stack(names[:3]) != parts("in_0002.exr")[0].stack(names[:3])
    assert changed[:, :12].mean() > 0.5 and not changed[:, 12:].any()
    log = batch(build, EXR[0], "none_#.exr", *chosen, "--motion-pass", "mw", status=1).log
    assert "no motion pass called mw" in log


def test_of_two_view_layers_one_must_be_chosen_and_brings_its_own_vectors(release):
    names = [
        f"{layer}.{name}" for layer in "AB" for name in [*(n[10:] for n in COMBINED), "Vector.X", "Vector.Y"]
    ]
    vectors = np.ones((2, 16, 24, 2))
    write_all("in_%04d.exr", np.concatenate([grain(2), vectors, grain(2), 2 * vectors], -1), names=names)
    assert "more than one colour pass" in batch(release, *EXR, status=1).log
    batch(release, *EXR, "--colour-pass", "B.Combined", *FLOW)
    assert np.allclose((parts("out/0002.exr")[0].stack(names[5:7]) - 0.5) * 32, (2, -2))


def test_vectors_that_are_all_zero_get_one_warning(release):
    names = [*COMBINED, "ViewLayer.Vector.X", "ViewLayer.Vector.Y"]
    write_all("in_%04d.exr", np.concatenate([grain(3), -np.zeros((3, 16, 24, 2))], -1), names=names)
    assert "in_0002.exr are all zero" in only_line(batch(release, *EXR).log)
    assert not batch(release, EXR[0], "auto_#.exr", "--motion", "auto").log


def test_primaries_come_from_the_file(release):
    acescg = ("float[8]", (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767))
    tags = {"a": {"chromaticities": acescg}, "b": {"colorInteropID": "lin_ap1_scene"}, "c": {}, "d": {}}
    for name, attributes in tags.items():
        write(f"{name}1.exr", part(grain(1)[0], attributes=attributes))
        batch(release, f"{name}#.exr", f"out/{name}#.exr", *["--primaries", "acescg"] * (name == "c"))
    assert [np.array_equal(rgb("out/a1.exr"), rgb(f"out/{name}1.exr")) for name in "bcd"] == [
        True,
        True,
        False,
    ]
    write("in_0001.exr", part(grain(1)[0], attributes={"colorInteropID": "lin_adobergb_scene"}))
    assert "unknown primaries" in only_line(batch(release, *EXR).log)


@pytest.mark.parametrize("extension, types", [("png", "uint8"), ("png", "uint16"), ("TIF", "uint16")])
def test_png_and_tiff_with_passes_in_sequences_of_their_own(build, extension, types):
    frames = np.concatenate([grain(2), np.full((2, 16, 24, 1), 0.6)], -1)
    attributes = {"oiio:UnassociatedAlpha": 1, "Artist": "a farm"}
    write_all(f"in_%d.{extension}", frames, names="RGBA", types=types, attributes=attributes)
    write_all("motion_%03d.exr", np.full((2, 8, 12, 3), 1.5))
    write("mask.png", part(np.array([[[1.0], [0]]]), "Y", "uint8"))
    files = [f"in_#.{extension}", "--motion", "motion_###.exr"]
    batch(build, *files, f"flow_#.{extension}", *FLOW)
    assert np.allclose(motion_in(f"flow_2.{extension}"), (3, -3), atol=0.1)
    batch(build, *files, f"out_#.{extension}", "--mask", "mask.png")
    before, after = (parts(f"{name}_2.{extension}")[0] for name in ("in", "out"))
    changed = before.stack("RGBA") != after.stack("RGBA")
    assert changed[:, :12, :3].mean() > 0.3 and not changed[:, 12:].any() and not changed[..., 3].any()
    assert after.attributes["Artist"] == "a farm" and after.attributes["types"] == [types] * 4
    assert record(f"out_2.{extension}")["frame"] == 2


@pytest.mark.parametrize("mode", ["P", "L", "LA", "1"])
def test_a_png_of_any_kind_keeps_its_chunks(build, mode):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("Scene", "Küche", zip=True)
    picture = Image.fromarray((grain(1)[0] * 255).astype("u1")).convert(mode)
    picture.save("in_1.png", pnginfo=text, icc_profile=b"profile" * 30, dpi=(300, 300))
    batch(build, "in_#.png", "out_#.png", "--intensity", 0)
    with Image.open("out_1.png") as result:
        assert result.convert("RGBA").tobytes() == picture.convert("RGBA").tobytes()
        assert (result.text["Scene"], result.info["icc_profile"]) == ("Küche", b"profile" * 30)


@pytest.mark.parametrize(
    "kind, options",
    [
        ("u1", {"tile": (16, 16)}),
        (">u2", {"planarconfig": "separate"}),
        ("f2", {}),
        ("f4", {"compression": "zlib"}),
    ],
)
def test_a_tiff_of_any_layout(build, kind, options):
    pixels = (grain(1, 5, (24, 20))[0] * (200 if "u" in kind else 4)).astype(kind)
    stored = pixels.transpose(2, 0, 1) if "planarconfig" in options else pixels
    options = {"planarconfig": "contig", **options}
    tifffile.imwrite("in_1.tiff", stored, photometric="rgb", extrasamples=[0, 0], metadata=None, **options)
    batch(build, "in_#.tiff", "out_#.tiff", "--intensity", 0)
    assert np.array_equal(tifffile.imread("out_1.tiff"), pixels)


def test_a_gap_is_named_before_any_work(build):
    write_all("in_%04d.exr", grain(8))
    for number in (3, 5, 6):
        os.remove(f"in_{number:04}.exr")
    assert "in_0003.exr is missing (frames 3, 5-6)" in only_line(batch(build, *EXR, status=1).log)
    assert not Path("out").exists()


def test_a_pattern_that_matches_nothing_shows_how_it_was_read(build):
    write_all("in_%04d.exr", grain(1))
    assert "whose frame 1 would be in_1.exr" in only_line(batch(build, "in_#.exr", EXR[1], status=1).log)


@pytest.mark.parametrize("extension", ["exr", "png", "tif"])
def test_a_frame_that_is_still_being_written_is_worth_a_later_try(build, extension):
    write_all(f"in_%d.{extension}", grain(3), types="uint8")
    file = Path(f"in_2.{extension}")
    whole = file.read_bytes()
    for length in (0, 40, len(whole) // 2, len(whole) - 9):
        file.write_bytes(whole[:length])
        log = batch(build, f"in_#.{extension}", f"out/#.{extension}", status=75).log
        assert f"{file} is still being written" in only_line(log)
        assert list(contents("out")) == [f"1.{extension}"]


def test_a_part_that_is_only_copied_must_be_whole_too(release):
    write_parts(1, vectors="Other")
    os.truncate("in_0001.exr", os.path.getsize("in_0001.exr") - 4)
    assert "still being written" in batch(release, *EXR, status=75).log


def test_a_frame_of_another_size(build):
    write_all("in_%04d.exr", [*grain(1), *grain(1, size=(20, 16))])
    assert "in_0002.exr is 20x16 f16 rgb in bt709, but frame 1 is 24x16" in batch(build, *EXR, status=1).log
    assert list(contents("out")) == ["0001.exr"]


def test_names_that_need_care(release):
    os.mkdir("shot #1 100%d")
    write_all("shot #1 100%%d/-v#2 é.%02d.exr", grain(2), 99)
    shutil.copy("shot #1 100%d/-v#2 é.99.exr", "shot #1 100%d/-v#2 é.007.exr")
    batch(release, "--", "shot #1 100%d/-v#2 é.##.exr", "-out/new/%d.exr")
    assert list(contents("-out/new")) == ["100.exr", "99.exr"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["in.exr", "out_#.exr"], "in.exr needs ####"),
        (["in_#.gif", "out_#.gif"], ".exr, .png, .tif"),
        (["in_#.exr", "out_#.png"], "must be OpenEXR"),
        ([*EXR, "--frames", "9-3"], "a rising range"),
        ([*EXR, "--frames", "3-"], "a rising range"),
        ([*EXR, "--wait-for-frames", 5], "needs --frames"),
        ([*EXR, "--frames", 2, "--first-frame", 3], "begins before"),
        ([*EXR, "--motion", "zero", "--motion-pass", "v"], "does not go with"),
        ([*EXR, "--raw", "rgb24"], "for nr-client stream"),
    ],
)
def test_wrong_usage(release, arguments, words):
    assert words in only_line(batch(release, *arguments, status=2).log)


def test_the_vector_pass_of_a_real_render_beats_zero_motion(release):
    def quality(pattern):
        found, clean = (
            np.array([rgb(str(one) % number) for number in range(2, 17)]).clip(0, 1) ** (1 / 2.2)
            for one in (pattern, ROOM / "clean_%04d.exr")
        )
        return -10 * np.log10(np.mean((found - clean) ** 2))

    for name, options in (
        ("vectors", []),
        ("zero", ["--motion", "zero"]),
        ("reversed", ["--motion-scale", "-1,1"]),
    ):
        batch(release, ROOM / "noisy_####.exr", f"{name}_#.exr", "--model", "builtin", *options)
    vectors, zero, wrong, noisy = map(
        quality, ("vectors_%d.exr", "zero_%d.exr", "reversed_%d.exr", ROOM / "noisy_%04d.exr")
    )
    print(f"{noisy=:.2f} {vectors=:.2f} {zero=:.2f} {wrong=:.2f}")
    assert vectors > max(zero, wrong) + 0.3 and zero > noisy


@pytest.mark.parametrize("extension", ["jpg", "webp", "avif", "heic"])
def test_other_stills_carry_their_record_too(build, extension):
    write_all("plain_%d.png", grain(2, size=(64, 64)), types="uint8")
    same(build, "plain_#.png", f"in_#.{extension}")
    files = [f"in_#.{extension}", f"out/#.{extension}"]
    batch(build, *files, "--frames", 1)
    assert "was made with intensity 1" in batch(build, *files, "--intensity", 0.5, status=1).log
    batch(build, *files)
    assert list(contents("out")) == [f"{number}.{extension}" for number in (1, 2)]


def test_a_png_keeps_a_chunk_of_any_size(release):
    text = PngImagePlugin.PngInfo()
    text.add(b"prVt", b"x" * 9_000_000)
    Image.new("RGB", (8, 8)).save("in_1.png", pnginfo=text)
    batch(release, "in_#.png", "out_#.png")
    assert b"prVt" + b"x" * 9_000_000 in Path("out_1.png").read_bytes()


def test_the_time_does_not_depend_on_how_large_the_numbers_are(release):
    write_all("in_%d.exr", grain(1))
    write_all("in_%d.exr", grain(1), 99_999_999)
    assert (
        "(frames 2-99999998)"
        in run("prlimit", "--cpu=5", *command(release, "in_#.exr", "out_#.exr"), status=1).log
    )
