"""nr-client video: stills and their pages, as other libraries write and read them."""

import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence
from programs import CLIP, ffmpeg, noise, only_line, run
from videos import pixels, psnr, same, stream, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

FORMATS = ["jpg", "png", "tif", "webp", "avif", "heic"]
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/></x:xmpmeta>'


@pytest.fixture(scope="module")
def photo():
    data = ffmpeg(
        "-i", CLIP, "-vf", "scale=96:64", "-frames:v", 1, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    return Image.frombytes("RGB", (96, 64), data)


def shown(path, mode="RGB"):
    if path.endswith(("avif", "heic")):
        run("heif-convert", path, path := f"{path}.png")
    with Image.open(path) as picture:
        return np.array(ImageOps.exif_transpose(picture).convert(mode))


def tags(path, *names):
    (found,) = json.loads(run("exiftool", "-j", "-n", *(f"-{name}" for name in names), path).stdout)
    return [found.get(name.split(":")[-1]) for name in names]


@pytest.mark.parametrize(
    ("extension", "pixel_format"),
    [
        ("png", "rgb24"),
        ("png", "rgba64be"),
        ("png", "gray16be"),
        ("png", "ya8"),
        ("tiff", "rgb48le"),
        ("tiff", "rgba"),
        ("bmp", "bgr24"),
        ("webp", "bgra"),
    ],
)
def test_a_still_keeps_its_depth_and_alpha(build, extension, pixel_format):
    source, target = f"in.{extension}", f"out.{extension}"
    raw = ["-f", "rawvideo", "-pix_fmt", pixel_format, "-s", "19x13", "-i", "-", "-frames:v", 1]
    ffmpeg(*raw, "-lossless", 1, source, data=bytes(max(byte, 1) for byte in noise(19 * 13 * 8)))
    video(build, source, "same." + extension, "--intensity", 0, "--warmup", 0)
    assert pixels("same." + extension) == pixels(source)
    assert not video(build, source, target, "--warmup", 0).log
    before, after = (
        np.frombuffer(pixels(one, "-pix_fmt", "rgba64le"), "<u2").reshape(-1, 4) for one in (source, target)
    )
    assert stream(target)["pix_fmt"] == stream(source)["pix_fmt"]
    assert (after[:, 3] == before[:, 3]).all() and (after[:, :3] != before[:, :3]).mean() > 0.5


@pytest.mark.parametrize(
    ("source", "target"),
    [("a.jpg", "b.jpg"), ("a.jpg", "b.png"), ("a.png", "b.jpg"), ("a.png", "b.mp4"), ("a.png", "b.webm")],
)
def test_a_change_of_format_keeps_the_colours(release, source, target):
    Image.new("RGB", (33, 21), (200, 40, 90)).save(source, quality=100)
    video(release, source, target, "--intensity", 0)
    exactly = ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"]
    assert (
        np.abs(np.frombuffer(pixels(target, *exactly), "u1").reshape(-1, 3) - np.array([200, 40, 90])).max()
        <= 2
    )


@pytest.mark.parametrize("target", FORMATS)
def test_a_photo_goes_through_every_format_with_its_metadata(build, photo, target):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo.save("in.jpg", icc_profile=profile, dpi=(300, 300), quality=95)
    given = {
        "Make": "Pear",
        "DateTimeOriginal": "2020:01:02 03:04:05",
        "ExposureTime": 0.004,
        "GPSLatitude": 48.5,
        "XMP:Title": "Küche",
    }
    run(
        "exiftool",
        "-overwrite_original",
        *(f"-{name}={value}" for name, value in given.items()),
        "-EXIF:XResolution=300",
        "-EXIF:YResolution=300",
        "-EXIF:ResolutionUnit#=2",
        "in.jpg",
    )
    assert not same(build, "in.jpg", f"out.{target}").log
    assert not same(build, f"out.{target}", "back.jpg").log
    for name in (f"out.{target}", "back.jpg"):
        assert tags(name, *given) == list(given.values())
        assert run("exiftool", "-b", "-ICC_Profile", name).stdout == profile
        assert psnr(shown(name), shown("in.jpg")) > (130 if name[4:] in ("png", "tif", "webp") else 36)
    assert Image.open("back.jpg").info["dpi"] == (300, 300)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_photo_comes_out_upright(release, photo, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    photo.save("upright.png", exif=exif)
    wanted = shown("upright.png")
    os.mkdir("in")
    for name in ("a.jpg", "b.png", "c.webp"):
        photo.save(f"in/{name}", exif=exif, lossless=True, quality=98, subsampling=0)
    tifffile.imwrite("in/d.tif", np.array(photo), extratags=[(274, "H", 1, orientation)])
    same(release, "in", "out", "--extension", "png")
    for name in "abcd":
        assert (
            psnr(shown(f"out/{name}.png"), wanted) > 40
            and Image.open(f"out/{name}.png").size == wanted.shape[1::-1]
        )


def test_a_thumbnail_does_not_outlive_a_crop(release, photo):
    photo.save("in.jpg")
    photo.resize((24, 16)).save("small.jpg")
    run("exiftool", "-overwrite_original", "-ThumbnailImage<=small.jpg", "-Make=Pear", "in.jpg")
    same(release, "in.jpg", "out.jpg", "--filter", "crop=32:32")
    assert Path("small.jpg").read_bytes()[-60:] not in Path("out.jpg").read_bytes() and tags(
        "out.jpg", "Make"
    ) == ["Pear"]


@pytest.mark.parametrize(
    "layout",
    [
        "-t -w 32 -l 16",
        "-t -w 32 -l 16 -p separate -c lzw",
        "-8 -B -c zip",
        "-c jpeg:95 -r 16",
        "-t -c jpeg:r:95",
        "-p separate -c packbits",
    ],
)
def test_a_tiff_in_any_layout(build, photo, layout):
    photo.save("plain.tif", tiffinfo={271: "Pear"})
    run("tiffcp", *layout.split(), "plain.tif", "in.tif")
    same(build, "in.tif", "out.png")
    assert psnr(shown("out.png"), photo) > (35 if "jpeg" in layout else 130) and tags("out.png", "Make") == [
        "Pear"
    ]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("in.tif", mode) for mode in ["1", "L", "LA", "P", "CMYK", "YCbCr"]),
        ("in.jpg", "CMYK"),
        ("in.jpg", "L"),
        ("in.png", "1"),
        ("in.png", "P"),
        ("in.gif", "P"),
    ],
)
def test_any_kind_of_colour(build, photo, name, mode):
    photo.convert(mode).save(name, quality=95) if "jpg" in name else photo.convert(mode).save(name)
    same(build, name, "out.png")
    assert psnr(shown("out.png"), photo if mode == "YCbCr" else shown(name)) > 44


def test_lab_has_the_white_of_print(build):
    tifffile.imwrite("red.tif", np.full((8, 8, 3), (138, 81, 70), "u1"), photometric="cielab")
    same(build, "red.tif", "out.png")
    assert list(shown("out.png")[0, 0]) == pytest.approx([255, 0, 0], abs=6)


def test_associated_alpha_is_divided_out_only_where_it_must_be(build, photo):
    straight = np.dstack([np.array(photo), np.full((64, 96), 128)]).astype("u2") * 257
    stored = np.dstack([straight[..., :3] * (128 / 255), straight[..., 3]]).round().astype("u2")
    tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    same(build, "in.tif", "out.tif")
    same(build, "in.tif", "out.png")
    with tifffile.TiffFile("out.tif") as result:
        assert result.pages[0].extrasamples == (1,) and np.array_equal(result.asarray(), stored)
    assert (
        np.abs(np.frombuffer(pixels("out.png"), ">u2").reshape(straight.shape).astype(int) - straight).max()
        <= 1
    )


def test_a_tiff_keeps_its_floats_and_further_channels(build):
    stored = np.random.default_rng(0).uniform(0, 9, (16, 24, 5)).astype("f4")
    tifffile.imwrite(
        "in.tif", stored, photometric="rgb", planarconfig="contig", extrasamples=[0, 0], metadata=None
    )
    assert not same(build, "in.tif", "out.tif").log and np.array_equal(tifffile.imread("out.tif"), stored)
    assert "without the further channels" in same(build, "in.tif", "out.png").log


def test_pages_are_kept_or_refused(build, photo):
    pages = [photo, photo.convert("L").resize((40, 50)), photo.rotate(180)]
    pages[0].save("in.tif", save_all=True, append_images=pages[1:])
    pages[2].save("last.tif")
    for source, target in (("in.tif", "out.tif"), ("in.tif", "page_#.png"), ("last.tif", "alone.png")):
        video(build, source, target, "--first-index", 2 * (source == "last.tif"))
    found = [np.array(page) for page in ImageSequence.Iterator(Image.open("out.tif"))]
    assert [page.shape for page in found] == [np.array(page).shape for page in pages]
    assert np.array_equal(found[2], shown("page_3.png")) and np.array_equal(found[2], shown("alone.png"))
    assert "cannot hold all 3 pages or views; write a .tif" in only_line(
        same(build, "in.tif", "out.png", status=1).log
    )
    same(build, "in.tif", "out.png", "--drop-unfit")
    assert np.array_equal(shown("out.png"), photo)


def test_the_views_of_a_stereo_camera_are_pages(release, photo):
    photo.save("in.mpo", save_all=True, append_images=[photo.rotate(180)])
    data = Path("in.mpo").read_bytes()
    entry = data.index(b"\0\0\3\0", data.index(b"\2\xb0\7\0")) + 16
    Path("in.mpo").write_bytes(data[:entry] + b"\2\0\2\0" + data[entry + 4 :])
    same(release, "in.mpo", "view_#.png")
    assert psnr(shown("view_2.png"), photo.rotate(180)) > 28


@pytest.mark.parametrize("extension", ["heic", "avif"])
def test_heif_keeps_its_alpha(release, photo, extension):
    picture = photo.convert("RGBA")
    picture.putalpha(Image.linear_gradient("L").resize(photo.size))
    picture.save("plain.png")
    run("heif-enc", "-q", 90, *["-A"] * (extension == "avif"), "plain.png", "-o", f"in.{extension}")
    same(release, f"in.{extension}", "out.png")
    same(release, "plain.png", f"out.{extension}")
    assert (
        psnr(shown("out.png", "RGBA"), picture) > 38 and psnr(shown(f"out.{extension}", "RGBA"), picture) > 38
    )


@pytest.mark.parametrize(
    ("target", "alpha", "words"),
    [("out.jpg", 0, "the alpha"), ("out.gif", 128, "the partial transparency"), ("out.ppm", 0, "the alpha")],
)
def test_only_alpha_that_is_used_is_a_loss(release, photo, target, alpha, words):
    picture = photo.convert("RGBA")
    picture.save("opaque.png")
    picture.paste((0, 0, 0, alpha), (0, 0, 16, 16))
    picture.save("in.png")
    assert f"cannot hold {words}" in only_line(same(release, "in.png", target, status=1).log)
    assert not same(release, "opaque.png", target).log
    same(release, "in.png", target, "--drop-unfit", "--overwrite")
    assert alpha or shown(target)[:8, :8].min() > 250


@pytest.mark.parametrize("target", ["out.gif", "out.mp4", "out.bmp"])
def test_a_profile_that_has_no_place_is_applied(release, target):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    Image.new("RGB", (32, 32), (200, 40, 90)).save("in.png", icc_profile=bytes(profile))
    same(release, "in.png", "plain." + target)
    assert list(pixels("plain." + target, "-pix_fmt", "rgb24")[:3]) == pytest.approx([90, 40, 200], abs=4)


def test_metadata_that_has_no_place_is_named(release, photo):
    photo.save("in.webp", xmp=XMP, exif=b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0")
    assert "without the EXIF data, the XMP data" in only_line(same(release, "in.webp", "out.gif").log)


def test_hdr_is_never_shown_as_if_it_were_not(release):
    white = "color=0x949494:s=32x32:d=0.04,format=yuv420p10le"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        white,
        "-color_trc",
        "smpte2084",
        "-color_primaries",
        "bt2020",
        "-c:v",
        "ffv1",
        "in.mkv",
    )
    assert "cannot hold the HDR highlights" in only_line(same(release, "in.mkv", "out.jpg", status=1).log)
    same(release, "in.mkv", "out.png")
    same(release, "out.png", "out.jpg", "--drop-unfit")
    assert b"cICP\x09\x10" in Path("out.png").read_bytes() and shown("out.jpg").min() > 245


def test_a_file_is_known_by_its_bytes(release, photo):
    photo.save("in.jpg", "WEBP", lossless=True)
    same(release, "in.jpg", "out.png")
    assert np.array_equal(shown("out.png"), photo)


@pytest.mark.parametrize("name", ["in.jpg", "in.png", "in.tif", "in.webp", "in.gif"])
def test_a_still_that_is_cut_anywhere_is_refused_or_whole(release, photo, name):
    photo.save(name)
    whole, wanted, chance = Path(name).read_bytes(), shown(name), random.Random(0)
    os.mkdir("in")
    for length in chance.sample(range(len(whole)), 20):
        Path(f"in/{length}_{name}").write_bytes(whole[:length])
    same(release, "in", "out", "--extension", "png", status=1)
    assert all(
        np.array_equal(shown(f"out/{one}"), wanted) for one in os.listdir("out") if "partial" not in one
    )
