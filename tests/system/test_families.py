"""Models of frame generation and pixel-affine: opening, showing, writing and refusing them."""

import json
import struct

import numpy as np
import pytest
from binaries import LARGE, dll
from programs import only_line, small_video
from test_weights import inspect

PLAIN = "d80815e46e8dfba1b069eaf693f215bac855d6b337367552b7ae9356c3ecbe5e"
TYPES = {"F16": "<f2", "F32": "<f4"}


def read_tensors(path):
    whole = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", whole)[0]
    header = json.loads(whole[8:end])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(whole[end:][slice(*entry["data_offsets"])], TYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def write_tensors(path, tensors):
    header, data = {}, b""
    for name, values in sorted(tensors.items()):
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": f"F{8 * values.itemsize}", "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


@pytest.fixture
def generation(build, tmp_path):
    build.model("synth", "--interpolation", "-o", tmp_path / "generation.safetensors")
    return tmp_path / "generation.safetensors"


def test_frame_generation_opens_in_any_order_and_type_with_other_tensors(build, generation, tmp_path):
    tensors = read_tensors(generation)
    assert (len(tensors), sum(each.size for each in tensors.values())) == (58, 481776)
    assert list(tensors["block0.stem0.weight"].flat[:3] * 2048) == [-540, -268, 8]

    widened = {name: values.astype("<f4") for name, values in tensors.items()}
    other = write_tensors(tmp_path / "other", {**widened, "unet.conv0.weight": np.ones((4, 4, 3, 3), "<f2")})
    report = inspect(build, other)
    assert (report["family"], report["sha256"]) == ("frame generation", PLAIN)
    assert {each["name"]: each["max"] for each in report["tensors"]} == {
        name: values.max() for name, values in tensors.items()
    }
    build.model("export", other, tmp_path / "again.safetensors")
    assert (tmp_path / "again.safetensors").read_bytes() == generation.read_bytes()


def test_damaged_weights_are_refused_by_name(build, generation, tmp_path):
    tensors, name = read_tensors(generation), "block1.res3.bias"
    for changed, words in [
        ({key: value for key, value in tensors.items() if key != name}, f"lack tensor {name}"),
        ({**tensors, name: np.zeros(31, "<f2")}, f"{name} must have the shape 32"),
        ({**tensors, name: np.full(32, np.nan, "<f2")}, f"{name} holds a value that is not a finite half"),
    ]:
        assert words in only_line(
            build.model("inspect", write_tensors(tmp_path / "bad", changed), status=1).log
        )
    (tmp_path / "cut").write_bytes(generation.read_bytes()[:-1])
    assert "cut short" in only_line(build.model("inspect", tmp_path / "cut", status=1).log)


def test_each_option_names_the_file_that_it_needs(build, generation, tmp_path):
    files = {
        "renderer.dll": dll({LARGE: build.shallow.read_bytes()}),
        "other.dll": dll({}),
        "other.so": b"\x7fELF" * 99,
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for option, file, needed in [
        ("--model", generation, "is for --interpolation-model; the file needed here is nvngx_dlssnr.dll"),
        ("--model", "other.dll", "the file needed is nvngx_dlssnr.dll"),
        ("--interpolation-model", "renderer.dll", "is for --model; the file needed here is nvngx_dlssg.dll"),
        ("--interpolation-model", "other.dll", "the file needed is nvngx_dlssg.dll 310.8.0"),
        ("--interpolation-model", "other.so", "libnvidia-ngx-dlssg.so.310.7.0"),
    ]:
        result = build.pipe(small_video(2), "--interpolate", 2, option, tmp_path / file, status=1)
        assert needed in only_line(result.log)


def test_the_bench_counts_the_work_of_a_made_frame(build, generation):
    figures = json.loads(
        build.model("bench", generation, "--size", "384x384", "--frames", 1, "--json").stdout
    )
    assert figures["frame_gflop"] == pytest.approx(2 * 7416 * 384 * 384 / 1e9)
    assert [stage["name"] for stage in figures["stages"]] == ["frame", "flow", "interpolation"]


def test_a_pixel_affine_model_scales_shifts_and_clamps(build, tmp_path):
    tensors = {"scale": np.array([2, 0.5, -1], "<f4"), "bias": np.array([0.1, 0.2, 1], "<f4")}
    build.model("export", write_tensors(tmp_path / "affine", tensors), tmp_path / "again")
    assert inspect(build, tmp_path / "again")["family"] == "pixel-affine"
    frames = np.random.default_rng(1).random((2, 5, 7, 3), "f")
    result = build.pipe(frames.tobytes(), "--raw", "rgbf32le", "--size", "7x5", "--model", tmp_path / "again")
    assert result.stdout == np.clip(frames * tensors["scale"] + tensors["bias"], 0, 1).tobytes()
