"""nr-client mlxdlss, as MLX-DLSS's hosts use it."""

import fcntl
import hashlib
import json
import struct
import termios

import numpy as np
import pytest
from daemons import wait_until
from footage import panning, photo
from PIL import Image
from programs import BUILD, SANITIZED, VECTORS, only_line, run
from recipes import follow, recipe
from wire import Client

RESET, CONFIDENCE, NO_DEPTH, U8, U16 = 1, 2, 4, 8, 16
SCALE, BIAS = np.array([2, 0.5, -1], "<f4"), np.array([0.1, 0.2, 1], "<f4")
WIDTH, HEIGHT = 18, 12
SIZE = ["--width", WIDTH, "--height", HEIGHT]
FRAMES = panning(photo(), (1, 0), 6, (WIDTH, HEIGHT)).astype("<f4")
STILL, FAR = np.zeros((HEIGHT, WIDTH, 2), "<f4"), np.ones((HEIGHT, WIDTH), "<f4")


@pytest.fixture(scope="module")
def affine(tmp_path_factory):
    """The package, as MLX-DLSS writes it."""
    folder = tmp_path_factory.mktemp("PixelAffine.dlssmodel")
    tensors = {
        name: {"dtype": "F32", "shape": [3], "data_offsets": [12 * i, 12 * i + 12]}
        for i, name in enumerate(["scale", "bias"])
    }
    text = json.dumps(tensors).encode()
    data = struct.pack("<Q", len(text)) + text + SCALE.tobytes() + BIAS.tobytes()
    (folder / "weights.safetensors").write_bytes(data)
    port = [{"name": "color", "dataType": "float32", "layout": "nhwc", "shape": [1, "height", "width", 3]}]
    listed = [{"name": name, "dataType": "float32", "shape": [3]} for name in tensors]
    manifest = {
        "schemaVersion": 1,
        "identifier": "org.mlxdlss.demo.pixel-affine",
        "architecture": "mlxdlss.pixel-affine.v1",
        "inputs": port,
        "outputs": port,
        "state": {"kind": "stateless"},
        "weights": {
            "file": "weights.safetensors",
            "sha256": hashlib.sha256(data).hexdigest(),
            "tensors": listed,
        },
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def shifted(colour):
    return np.clip(colour * SCALE + BIAS, 0, 1)


def frame(flags, *planes):
    return struct.pack("<I", flags) + b"".join(plane.tobytes() for plane in planes)


def mlxdlss(*arguments, data, dtype="<f4"):
    """The samples and the summary."""
    result = run(SANITIZED / "nr-client", "mlxdlss", *arguments, data=b"".join(data))
    summary = json.loads(only_line(result.log))
    assert summary.pop("seconds") >= 0
    return np.frombuffer(result.stdout, dtype), summary


@pytest.mark.quick
def test_each_layout_of_version_3_through_the_pixel_affine_package(affine):
    bytes_, words = (FRAMES[0] * 255).astype("u1"), (FRAMES[0] * 65535).astype("<u2")
    data = [
        frame(0, FRAMES[1], STILL, FAR),
        frame(RESET | CONFIDENCE | U8, bytes_, STILL, FAR, FAR),
        frame(CONFIDENCE | NO_DEPTH | U16, words, STILL, FAR),
    ]
    ignored = [
        "--execution",
        "eager",
        "--depth-inverted",
        "true",
        "--blend-scale",
        0.73974609375,
        "--detail-strength",
        3,
    ]
    made, summary = mlxdlss("stream", affine, *SIZE, "--protocol-version", 3, *ignored, data=data)
    wanted = shifted(np.stack([FRAMES[1], bytes_ / np.float32(255), words / np.float32(65535)]))
    assert np.abs(made - wanted.ravel()).max() < 1e-7
    shape = [HEIGHT, WIDTH, 3]
    assert summary == dict(
        frames=3, output_frames=3, mode="temporal", shape=shape, output_shape=shape, gpu_framegen=False
    )


@pytest.mark.parametrize("mode", ["temporal", "first-frame"])
def test_the_stream_is_a_session_whose_noise_restarts_at_a_reset(weights, mode):
    temporal = mode == "temporal"
    motion, confidence = STILL + np.float32([1 / WIDTH, 0]), FRAMES[0, ..., 0]
    guides = [motion, FAR, confidence] * temporal
    indices = [0, 1, 0, 1]
    data = [frame(RESET * (i == 2) | CONFIDENCE * temporal, FRAMES[i], *guides) for i in range(4)]
    options = (
        "--protocol-version 2 --precision float32 --local-tone 0.5 --profile natural --auto-mask enabled"
    )
    made, _ = mlxdlss("stream", weights("least"), *SIZE, "--mode", mode, *options.split(), data=data)

    fields = {"colour": {"layout": "rgb", "sample": "f32"}}
    fields["controls"] = {"profile": "natural", "local_tone": 0.5, "auto_mask": True}
    fields |= {"motion": {"units": "uv"}, "confidence": {}} if temporal else {}
    with Client.stdio(
        [BUILD / "nr-server", "--stdio", "--model", weights("least"), "--precision", "exact"]
    ) as client:
        client.open(0, WIDTH, HEIGHT, motion="zero", scene_cut=0, warmup=0, black_bars="render")
        payloads = [frame(0, colour, *guides[::2])[4:] for colour in FRAMES]
        wanted = [
            client.frame(0, index, payloads[i], reset=not temporal, **fields).payload
            for i, index in enumerate(indices)
        ]
    assert made.tobytes() == b"".join(wanted)


def resized(picture, size):
    factor = picture.shape[1] // size[0]
    is_whole = picture.shape[:2] == (factor * size[1], factor * size[0])
    kind = Image.Resampling.BOX if is_whole else Image.Resampling.LANCZOS
    return np.dstack([Image.fromarray(picture[..., c].copy()).resize(size, kind) for c in range(3)])


def composed(source, rendered, detail, colour, sigma):
    reach = int(np.ceil(3 * sigma))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    broad = np.pad(rendered - source, [(reach, reach), (reach, reach), (0, 0)], "edge")
    for axis in (0, 1):
        broad = np.apply_along_axis(np.convolve, axis, broad, taps / taps.sum(), "valid")
    return np.clip(source + colour * broad + detail * (rendered - source - broad), 0, 1)


@pytest.mark.parametrize(("size", "sigma"), [((18, 12), 1.25), ((6, 4), 4), ((11, 12), 0.5), ((1, 7), 4)])
def test_version_4_resizes_and_composes_against_the_source(affine, size, sigma):
    source = resized(FRAMES[0], size)
    data = [frame(NO_DEPTH, FRAMES[0], STILL, *[source] * (size != (WIDTH, HEIGHT)))]
    options = [
        "stream",
        affine,
        *SIZE,
        "--protocol-version",
        4,
        "--output-width",
        size[0],
        "--output-height",
        size[1],
    ]
    display = resized(shifted(FRAMES[0]), size)
    made, summary = mlxdlss(*options, data=data)
    assert np.abs(made - display.ravel()).max() < 1e-6 and summary["output_shape"] == [size[1], size[0], 3]
    made, _ = mlxdlss(
        *options, "--detail-strength", 2, "--colour-strength", 0.5, "--detail-radius", sigma, data=data
    )
    assert np.abs(made - composed(source, display, 2, 0.5, sigma).ravel()).max() < 1e-6


def test_first_frame_mode_scales_up_and_back(affine):
    options = ["--mode", "first-frame", "--processing-scale", 1.5, "--detail-strength", 0]
    made, summary = mlxdlss("stream", affine, *SIZE, *options, data=[frame(0, FRAMES[0])])
    display = resized(shifted(np.clip(resized(FRAMES[0], (27, 18)), 0, 1)), (WIDTH, HEIGHT))
    assert np.abs(made - composed(FRAMES[0], display, 0, 1, 4).ravel()).max() < 1e-6
    assert summary["mode"] == "first-frame"


@pytest.mark.quick
def test_framegen_stream_gives_the_peers_own_pictures(weights):
    a, b, quarter, half = (
        np.fromfile(VECTORS / f"interpolation/70x50/{name}.f32", "<f4")
        for name in ("a", "b", "out-0.25", "out-0.5")
    )
    options = ["framegen-stream", "--weights", weights("generation"), "--width", 70, "--height", 50]
    made, summary = mlxdlss(*options, "--factor", 4, "--format", "f32", "--precision", "float32", data=[a, b])
    assert np.abs(made.reshape(3, -1)[:2] - [quarter, half]).max() <= 2e-5
    assert summary == dict(inputFrames=2, generatedFrames=3, precision="float32", batch=4, format="f32")

    codes = [np.round(each * 255).astype("u1") for each in (a, b)]
    made, summary = mlxdlss(*options, data=codes, dtype="u1")
    assert np.abs(made - half * 255).max() <= 1 and (summary["format"], summary["precision"]) == (
        "u8",
        "float16",
    )
    assert mlxdlss(*options, data=[])[1]["generatedFrames"] == 0

    black, white = codes[0] * 0, codes[0] * 0 + 255
    assert mlxdlss(*options, data=[black, white], dtype="u1")[0].min() == 255
    assert mlxdlss(*options, "--scene-cut", 0, data=[black, white], dtype="u1")[0].max() < 255


def waiting_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def converse(command, frames, counts, picture_bytes):
    """Blocks on the host's schedule: `counts` has the pictures due after each frame, and then at the end."""
    pictures = []
    with Client.stdio(command, hello=False) as host:
        for data, count in zip(frames, counts, strict=False):
            host.write(data)
            wait_until(lambda: not waiting_bytes(host.writer))
            pictures += [host.read(picture_bytes) for _ in range(count)]
            assert not waiting_bytes(host.reader)
        host.shut()
        pictures += [host.read(picture_bytes) for _ in range(counts[-1])]
        assert not host.read(1)
    assert host.process.returncode == 0 and all(len(each) == picture_bytes for each in pictures)
    return pictures


@pytest.mark.parametrize(("format", "dtype"), [("u8", "u1"), ("u16", "<u2")])
def test_both_streams_keep_the_hosts_schedule_through_a_link(affine, weights, tmp_path, format, dtype):
    (tmp_path / "mlxdlss").symlink_to(SANITIZED / "nr-client")
    frames, bytes_ = [frame(NO_DEPTH, each, STILL) for each in FRAMES], FRAMES[0].nbytes
    command = [tmp_path / "mlxdlss", "stream", affine, *SIZE, "--protocol-version", 3]
    rendered = converse(command, frames, [1] * 6 + [0], bytes_)

    command = [tmp_path / "mlxdlss", "framegen-stream", "--weights", weights("generation"), *SIZE]
    command += ["--factor", 3, "--batch", 3, "--format", "f32"]
    made = converse(command, rendered, [0, 0, 0, 6, 0, 0, 4], bytes_)

    command = [
        tmp_path / "mlxdlss",
        "stream",
        affine,
        *SIZE,
        "--protocol-version",
        4,
        "--output-format",
        format,
    ]
    command += ["--framegen-weights", weights("generation"), "--framegen-factor", 3, "--framegen-batch", 3]
    chained = converse(command, frames, [1, 0, 0, 9, 0, 0, 6], FRAMES[0].size * np.dtype(dtype).itemsize)

    wanted = rendered[0] + b"".join(made[2 * i] + made[2 * i + 1] + rendered[i + 1] for i in range(5))
    codes = np.floor(np.frombuffer(wanted, "<f4") * np.float32(np.iinfo(dtype).max) + np.float32(0.5))
    assert b"".join(chained) == codes.astype(dtype).tobytes()


def test_a_daemon_serves_its_models_by_name(affine, weights, start_daemon):
    daemon = start_daemon(
        models={"look": {"path": str(affine)}},
        interpolation_models={"fg": {"path": str(weights("generation"))}},
    )
    options = [
        "--protocol-version",
        4,
        "--framegen-weights",
        "fg",
        "--precision",
        "float32",
        "--server",
        daemon.address,
    ]
    made, summary = mlxdlss(
        "stream", "look", *SIZE, *options, data=[frame(NO_DEPTH, each, STILL) for each in FRAMES[:2]]
    )
    assert np.abs(made.reshape(3, HEIGHT, WIDTH, 3)[::2] - shifted(FRAMES[:2])).max() < 1e-7
    assert (summary["frames"], summary["output_frames"], summary["gpu_framegen"]) == (2, 3, True)
    assert daemon.status()["devices"][0]["frames"] == 4


def test_the_manuals_recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/.local/bin:{BUILD}:/usr/bin:/bin")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "in.rgb").write_bytes(bytes(2 * 640 * 360 * 3))
    follow(recipe("mlxdlss.md", "sh", "mkdir"), tmp_path, None)
    assert (tmp_path / "made.rgb").stat().st_size == 640 * 360 * 3


def floats(flags, *values):
    return frame(flags, np.array(values, "<f4"))


GOOD = floats(0, 0.25, 0.5, 0.75, 0, 0, 1)
BAD_FRAMES = [
    ("", floats(CONFIDENCE, *[0] * 7), "unknown in --protocol-version 1"),
    ("--protocol-version 2", floats(NO_DEPTH, *[0] * 5), "unknown"),
    ("--protocol-version 4", floats(32, *[0] * 6), "unknown"),
    ("--protocol-version 3", floats(U8 | U16, *[0] * 6), "both u8 and u16"),
    ("--protocol-version 2", floats(CONFIDENCE, *[0] * 6, 1.1), "confidence holds a value outside"),
    ("", floats(0, np.inf, *[0] * 5), "colour holds a value that is not finite"),
    ("", floats(0, *[0] * 5, np.nan), "depth holds"),
    ("", GOOD[:2], "2 of the 4 bytes of its flags"),
    ("", GOOD[:16], "0 of the 8 bytes of its motion"),
]


@pytest.mark.parametrize(("options", "bad", "words"), BAD_FRAMES, ids=[each[2] for each in BAD_FRAMES])
def test_a_bad_frame_ends_the_stream_after_those_before_it(affine, options, bad, words):
    command = ["mlxdlss", "stream", affine, "--width", 1, "--height", 1, *options.split()]
    result = run(SANITIZED / "nr-client", *command, data=GOOD + bad, status=2)
    assert "stream: frame 1: " in only_line(result.log) and words in result.log and len(result.stdout) == 12


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "stream and framegen-stream"),
        ("stream", "MODEL is missing"),
        ("stream builtin --width 2", "--height"),
        ("stream absent/model SIZE", "absent/model"),
        ("stream builtin SIZE --mode temporal --mode temporal", "--mode is given twice"),
        ("stream builtin SIZE --protocol-version 5", "1|2|3|4"),
        ("stream builtin SIZE --blend-scale nan", "--blend-scale"),
        ("stream builtin SIZE --auto-mask on", "disabled|enabled"),
        ("stream builtin SIZE --processing-scale 2", "native scale"),
        ("stream builtin SIZE --output-format u8", "--protocol-version 4"),
        ("stream builtin SIZE --protocol-version 4 --mode first-frame", "temporal"),
        ("stream builtin SIZE --protocol-version 4 --output-height 3", "cannot exceed"),
        ("stream builtin SIZE --protocol-version 4 --detail-radius 0", "above 0"),
        ("stream builtin SIZE --protocol-version 4 --framegen-factor 2", "--framegen-weights"),
        ("stream builtin SIZE --protocol-version 2 --mode first-frame", "need --mode temporal"),
        ("framegen-stream SIZE", "--weights is required"),
        ("framegen-stream SIZE --weights builtin --factor 1", "from 2 to 16"),
        ("framegen-stream SIZE --weights builtin", "truncated"),
        ("framegen-stream SIZE --weights fg --server unix:absent", "absent"),
    ],
)
def test_every_failure_is_one_sentence_and_status_2(line, words, tmp_path):
    arguments = line.replace("SIZE", "--width 2 --height 2").split()
    result = run(
        SANITIZED / "nr-client", "mlxdlss", *arguments, data=frame(CONFIDENCE), status=2, cwd=tmp_path
    )
    assert words in only_line(result.log) and not result.stdout


def test_the_blend_scale_and_the_geometry_reach_the_network(release):
    data = [frame(0, each, STILL, FAR) for each in FRAMES[:2]]
    usual, blended, padded = (
        mlxdlss("stream", release.shallow, *SIZE, *option, data=data)[0].reshape(2, -1)
        for option in ([], ["--blend-scale", 0], ["--network-geometry", "match-output"])
    )
    assert (blended[0] == usual[0]).all() and (blended[1] != usual[1]).any()
    assert (padded[0] != usual[0]).any()
