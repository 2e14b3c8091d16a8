"""nr-client video: encoders, alpha, fields, changes of size, and filters."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import CLIP, ffmpeg, only_line
from videos import SMALL, make, pixels, probe, psnr, same, stream, times, video

pytestmark = pytest.mark.usefixtures("in_tmp_path")

YUV = ["-pix_fmt", "yuv420p"]
HALF_CLEAR = "format=yuva420p,geq=lum='p(X,Y)':a='if(lt(X,32)*gte(N,{}),0,255)'"


@pytest.mark.parametrize(
    "target",
    [
        *(f"out.{kind}" for kind in ["mp4", "webm", "wmv", "mpg", "ogv", "flv", "avi", "3gp", "ts", "mxf"]),
        "out.webm --encoder libvpx",
        "out.avi --encoder mjpeg",
    ],
)
def test_every_encoder_has_a_good_default(release, target):
    make("in.mkv", "-c:v", "ffv1", size="160x96", seconds=0.6)
    same(release, "in.mkv", *target.split())
    assert psnr(pixels(target.split()[0], *YUV), pixels("in.mkv")) > 39


@pytest.mark.parametrize("extension", ["mp4", "webm", "mkv"])
def test_the_qualities_rise_to_lossless(release, extension):
    ffmpeg(*SMALL, "-frames:v", 4, "-c:v", "ffv1", "in.mkv")
    found = []
    for quality in ("low", "medium", "high", "lossless"):
        same(release, "in.mkv", f"{quality}.{extension}", "--quality", quality)
        found.append(psnr(pixels(f"{quality}.{extension}"), pixels("in.mkv")))
    assert min(np.diff(found)) > 1 and found[-1] > 130


@pytest.mark.parametrize(
    ("name", "profile"), [("prores", "HQ"), ("prores-lt", "LT"), ("prores-4444", "4444")]
)
def test_prores_by_name(release, name, profile):
    ffmpeg("-i", CLIP, "-frames:v", 1, "in.mp4")
    same(release, "in.mp4", "out.mov", "--encoder", name)
    assert stream("out.mov")["profile"] == profile and psnr(pixels("out.mov", *YUV), pixels("in.mp4")) > 42


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("in.gif", "-s 63x47"),
        ("in.mkv", "-c:v ffv1 -pix_fmt gbrp16le"),
        ("in.avi", "-c:v ffv1 -pix_fmt yuv411p"),
        ("in.mov", "-c:v qtrle -pix_fmt argb"),
        ("in.nut", "-c:v ffv1 -pix_fmt gray"),
    ],
)
def test_an_mp4_plays_in_browsers(release, source, options):
    make(source, *options.split())
    same(release, source, "out.mp4")
    assert [stream("out.mp4")[key] for key in ("codec_name", "pix_fmt", "width", "height")] == [
        "h264",
        "yuv420p",
        64,
        48,
    ]
    grey = ["-vf", "format=rgb24,crop=62:46:0:0,format=gray"]
    assert psnr(pixels("out.mp4", *grey), pixels(source, *grey)) > 28


@pytest.mark.parametrize("target", ["out.webm", "out.mkv", "out.mov", "out.avi"])
def test_alpha_is_kept(build, target):
    make("in.webm", "-vf", HALF_CLEAR.format(0), "-c:v", "libvpx-vp9")
    same(build, "in.webm", target)
    decoder = ["-c:v", "libvpx-vp9"] * (target == "out.webm")
    alpha = np.frombuffer(ffmpeg(*decoder, "-i", target, "-pix_fmt", "rgba", "-f", "rawvideo", "-"), "u1")[
        3::4
    ].reshape(10, 48, 64)
    assert alpha[..., :30].max() < 8 and alpha[..., 34:].min() > 247


def test_alpha_that_would_be_lost_is_refused_however_late_it_comes(build):
    make("in.mkv", "-vf", HALF_CLEAR.format(9), "-c:v", "ffv1")
    result = same(build, "in.mkv", "out.mp4", "--json", status=1)
    assert "cannot hold the alpha; write a .mkv" in only_line(result.log) and b"progress" not in result.stdout
    assert not same(build, "in.mkv", "opaque.mp4", "--end", 0.3).log
    assert "without the alpha" in only_line(same(build, "in.mkv", "out.mp4", "--drop-unfit").log)
    assert (
        np.frombuffer(pixels("out.mp4", "-pix_fmt", "gray"), "u1").reshape(10, 48, 64)[9, :, :24].max() < 12
    )


def field_flags(path):
    return {
        (frame["interlaced_frame"], frame["top_field_first"])
        for frame in probe(path, "-select_streams", "v", "-show_frames")["frames"]
    }


@pytest.mark.parametrize(
    "target", ["out.mp4", "out.mkv --quality lossless", "out.mpg", "out.mov --encoder prores"]
)
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_the_order_of_fields_is_kept(release, order, target):
    make("in.ts", "-vf", f"setfield={order}", "-flags", "+ildct", "-top", int(order == "tff"))
    same(release, "in.ts", *target.split())
    assert field_flags(target.split()[0]) == {(1, int(order == "tff"))}


@pytest.mark.parametrize("height", [48, 46])
def test_each_field_is_rendered_as_a_video_of_its_own(build, height):
    def weave(name, bottom):
        both = f"testsrc2=s=64x24:d=0.2,format=yuv420p[a];{bottom}=s=64x24:d=0.2,format=yuv420p[b];"
        both += f"[a][b]vstack,il=l=i:c=i,crop=64:{height}:0:0"
        ffmpeg("-f", "lavfi", "-i", both, "-vf", "format=yuv420p,setfield=tff", "-c:v", "ffv1", f"{name}.mkv")
        video(build, f"{name}.mkv", f"{name}.out.mkv", "--quality", "lossless")
        assert stream(f"{name}.out.mkv")["height"] == height
        return np.frombuffer(pixels(f"{name}.out.mkv", "-vf", "extractplanes=y"), "u1").reshape(
            -1, height, 64
        )

    one, other = weave("one", "smptebars"), weave("other", "color")
    assert np.array_equal(one[:, ::2], other[:, ::2]) and not np.array_equal(one, other)
    assert one.tobytes() != pixels("one.mkv", "-vf", "extractplanes=y")


@pytest.mark.parametrize("options", [[], ["--filter", "scale=128:96"]])
def test_no_conversion_mixes_the_fields(release, options):
    stripes = "color=s=64x48:d=0.08,format=yuv411p,geq=lum=128:cb='if(mod(Y,2),40,216)':cr=128"
    ffmpeg("-f", "lavfi", "-i", stripes, "-vf", "setfield=bff", "-c:v", "ffv1", "in.mkv")
    same(release, "in.mkv", "out.mp4", *options)
    blue = np.frombuffer(pixels("out.mp4", "-vf", "extractplanes=u"), "u1").reshape(
        -1, 2, stream("out.mp4")["width"] // 2
    )
    assert blue[:, 0].min() > 200 and blue[:, 1].max() < 56


@pytest.mark.parametrize(("size", "aspect"), [("160x90", 1), ("32x96", 1), ("64x48", 2)])
def test_a_change_of_size_keeps_the_proportions(build, size, aspect):
    make("a.h264", seconds=0.08)
    ffmpeg("-f", "lavfi", "-i", f"color=white:s={size}:d=0.08,setsar={aspect}", "b.h264")
    Path("in.h264").write_bytes(Path("a.h264").read_bytes() + Path("b.h264").read_bytes())
    same(build, "in.h264", "out.mkv")
    white = np.frombuffer(pixels("out.mkv", "-pix_fmt", "gray"), "u1").reshape(4, 48, 64)[3] > 128
    width, height = map(int, size.split("x"))
    assert white.any(0).sum() / white.any(1).sum() == pytest.approx(aspect * width / height, rel=0.06)


@pytest.mark.parametrize(
    "graph",
    [
        "crop=32:24",
        "scale=128:-2:flags=neighbor",
        "bwdif",
        "hqdn3d,fps=10",
        "trim=end_frame=3",
        "split[a][b];[a][b]hstack",
    ],
)
def test_a_filter_comes_before_the_network(build, graph):
    make("in.mkv", "-vf", "setfield=tff" if graph == "bwdif" else "null", "-c:v", "ffv1", sound="-c:a flac")
    ffmpeg("-i", "in.mkv", "-vf", graph, "-c:v", "ffv1", "-c:a", "copy", "filtered.mkv")
    video(build, "filtered.mkv", "wanted.mkv", "--quality", "lossless", "--warmup", 0)
    video(build, "in.mkv", "out.mkv", "--quality", "lossless", "--warmup", 0, "--filter", graph)
    assert pixels("out.mkv") == pixels("wanted.mkv") and field_flags("out.mkv") == {(0, 0)}
    assert [times("out.mkv", kind) for kind in "va"] == [times("wanted.mkv", kind) for kind in "va"]


def test_upscaling_an_untagged_video_keeps_its_colours(release):
    ffmpeg("-f", "lavfi", "-i", "color=0xc82860:s=16x48:d=0.04", "in.mp4")
    same(release, "in.mp4", "out.mp4", "--filter", "scale=16:720")
    same(release, "out.mp4", "out.png")
    assert Image.open("out.png").getpixel((8, 8)) == pytest.approx((200, 40, 96), abs=4)
