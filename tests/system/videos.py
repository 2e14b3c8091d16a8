"""What the tests of nr-client video share."""

import json

import numpy as np
from programs import CLIP, ffmpeg, run

SMALL = ["-i", CLIP, "-vf", "scale=64:36"]
SUBTITLES = "1\n00:00:00,100 --> 00:00:00,300\nПривет\n\n2\n00:00:00,400 --> 00:00:00,450\nTwo\n"
CHAPTERS = ";FFMETADATA1\ntitle=Dog\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={start + 250}\ntitle=At {start}\n" for start in (0, 250)
)


def video(build, *arguments, **options):
    return run(
        build.folder / "nr-client", "video", "--quiet", "--model", build.shallow, *arguments, **options
    )


def probe(path, *wanted):
    return json.loads(run("ffprobe", "-v", "error", "-of", "json", *wanted, f"file:{path}").stdout)


def stream(path):
    return probe(path, "-show_streams", "-select_streams", "v:0")["streams"][0]


def times(path, kind):
    packets = probe(path, "-select_streams", kind, "-show_entries", "packet=pts_time")["packets"]
    return sorted(float(packet["pts_time"]) for packet in packets)


def pixels(path, *options):
    return ffmpeg("-i", f"file:{path}", "-fps_mode", "passthrough", *options, "-f", "rawvideo", "-")


def make_film(name, rate, *options):
    """Twelve frames, with sound that is a little shorter, subtitles and chapters."""
    with open("subtitles.srt", "w", encoding="utf-8") as subtitles, open("chapters", "w") as chapters:
        subtitles.write(SUBTITLES)
        chapters.write(CHAPTERS)
    inputs = [
        "-r",
        rate,
        "-t",
        0.5,
        "-i",
        CLIP,
        "-f",
        "lavfi",
        "-i",
        "sine=d=0.45",
        "-i",
        "subtitles.srt",
        "-i",
        "chapters",
    ]
    mapped = ["-map", "0:v", "-map", 1, "-map", 2, "-map_metadata", 3, "-metadata:s:a", "language=fin"]
    ffmpeg(
        *inputs,
        *mapped,
        "-s",
        "64x36",
        "-c:a",
        "aac",
        "-c:s",
        "mov_text" if "mp4" in name else "srt",
        *options,
        name,
    )


def same(build, *arguments, **options):
    """With the effect off, so that the result can be held against the input."""
    return video(build, *arguments, "--intensity", 0, "--warmup", 0, "--motion", "zero", **options)


def make(name, *options, seconds=0.4, size="64x48", rate=25, sound=None):
    """A moving test picture, and a tone if `sound` gives the options for one."""
    tone = ["-f", "lavfi", "-i", f"sine=r=48000:d={seconds}"] if sound is not None else []
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        f"testsrc2=s={size}:r={rate}:d={seconds}",
        *tone,
        *(sound or "").split(),
        *options,
        name,
    )


def streams(path, *keys):
    return [tuple(one.get(key) for key in keys) for one in probe(path, "-show_streams")["streams"]]


def samples(path, *options):
    return np.frombuffer(ffmpeg("-i", path, "-map", "0:a:0", *options, "-f", "s32le", "-"), "<i4")


def psnr(a, b):
    a, b = (np.frombuffer(one, "u1") if isinstance(one, bytes) else np.asarray(one) for one in (a, b))
    assert a.shape == b.shape
    return 10 * np.log10(255**2 / max(np.mean((a.astype(float) - b) ** 2), 1e-9))
