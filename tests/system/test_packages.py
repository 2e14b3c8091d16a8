"""Packages, safetensors files and OpenDLSS-NR folders: exporting them, opening them, and refusing them."""

import hashlib
import json
import math
import resource
import shutil
import struct

import numpy as np
import pytest
from binaries import LARGE, container, dll, records
from programs import only_line, small_video
from test_network import digests
from test_weights import inspect, refusal
from wire import Client

PATTERN = ["--size", "8x8", "--field", "8x8"]
NAME = "block2.layer0.qkv_weight"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Package:
    """A package to edit. Saving keeps its digest true."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "weights.safetensors"
        self.manifest = json.loads((folder / "manifest.json").read_text())
        whole = self.file.read_bytes()
        end = 8 + struct.unpack_from("<Q", whole)[0]
        self.header, self.data = json.loads(whole[8:end]), bytearray(whole[end:])
        self.weights = self.manifest["weights"]
        self.listed = next(entry for entry in self.weights["tensors"] if entry["name"] == NAME)

    def tensor(self, name):
        entry = self.header[name]
        dtype = {"F16": "<f2", "F32": "<f4"}[entry["dtype"]]
        count = math.prod(entry["shape"])
        return np.frombuffer(self.data, dtype, count, entry["data_offsets"][0]).reshape(entry["shape"])

    def save(self, rewrite=lambda text: text):
        text = rewrite(json.dumps(self.header)).encode()
        self.file.write_bytes(struct.pack("<Q", len(text)) + text + self.data)
        self.weights["sha256"] = sha256(self.file.read_bytes())
        (self.folder / "manifest.json").write_text(json.dumps(self.manifest))
        return self.folder


@pytest.fixture
def package(release, tmp_path):
    release.model("export", release.shallow, tmp_path / "my model.dlssmodel")
    return Package(tmp_path / "my model.dlssmodel")


@pytest.mark.parametrize(("name", "count", "values"), [("large", 649, 145755123), ("small", 281, 113342375)])
def test_a_network_comes_back_from_its_package(release, weights, tmp_path, name, count, values):
    release.model("export", weights(name), tmp_path / "x.dlssmodel/")
    listed = json.loads((tmp_path / "x.dlssmodel/manifest.json").read_text())["weights"]["tensors"]
    assert (len(listed), sum(math.prod(entry["shape"]) for entry in listed)) == (count, values)
    assert inspect(release, tmp_path / "x.dlssmodel")["sha256"] == sha256(weights(name).read_bytes())
    shutil.rmtree(tmp_path / "x.dlssmodel")


def test_a_package_and_its_bare_file_render_as_the_container_does(build, package):
    wanted = build.pipe(small_video(1)).stdout
    for model in (package.folder, package.file):
        result = build.pipe(small_video(1), "--model", model)
        assert result.stdout == wanted and not result.log


def with_noise_in_its_pads(model):
    return [(name, payload[:-16] + b"unread, and kept" if name == "block0.layer0.layer" else payload)
            for name, payload in reversed(records(model.read_bytes()))]  # fmt: skip


def test_a_container_is_exported_byte_for_byte_and_a_package_keeps_its_digests(build, tmp_path):
    odd = container(with_noise_in_its_pads(build.shallow))
    (tmp_path / "in.dll").write_bytes(dll({LARGE: odd}))
    for source, target in [("in.dll", "copy"), ("copy", "p.DLSSMODEL"), ("p.DLSSMODEL", "back")]:
        build.model("export", tmp_path / source, tmp_path / target)
    assert (tmp_path / "copy").read_bytes() == odd != (tmp_path / "back").read_bytes()
    assert digests(build, tmp_path / "back", *PATTERN) == digests(build, tmp_path / "copy", *PATTERN)


@pytest.mark.parametrize("name", ["out", "out.dlssmodel"])
def test_export_neither_overwrites_nor_leaves_a_part(build, tmp_path, name):
    def with_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    log = build.model("export", build.shallow, tmp_path / name, preexec_fn=with_small_files, status=1).log
    assert "cannot write" in only_line(log) and not list(tmp_path.iterdir())
    (tmp_path / name).write_text("mine")
    assert "exists; remove it" in build.model("export", build.shallow, tmp_path / name, status=1).log
    assert (tmp_path / name).read_text() == "mine"


def test_inspect_gives_each_tensors_shape_and_statistics(build, package):
    found = inspect(build, package.folder)["tensors"]
    assert {entry["name"] for entry in found} == set(package.header) - {"__metadata__"}
    for entry in found:
        values = package.tensor(entry["name"]).astype(float)
        wanted = [values.min(), values.max(), values.mean(), np.sqrt((values**2).mean()), (values == 0).sum()]
        assert entry["shape"] == list(values.shape)
        assert [entry[key] for key in ("min", "max", "mean", "rms", "zeros")] == pytest.approx(wanted)
    assert f"{NAME} 64x192 e4m3" in " ".join(build.model("inspect", package.file).stdout.decode().split())


def test_values_off_the_grid_are_rounded_with_a_warning(build, package):
    package.tensor(NAME)[0, :3] = [1.1, 1000, np.nan]
    package.manifest.update(architecture="nrk.neural-rendering-transformer.v1", unknown=[1])
    log = build.model("export", package.save(), package.folder / "again.dlssmodel").log
    assert "3 of the model's weights were not E4M3 values" in only_line(log)
    assert Package(package.folder / "again.dlssmodel").tensor(NAME)[0, :3].tolist() == [1.125, 448, 0]


def drop(package):
    del package.header[NAME]
    package.weights["tensors"].remove(package.listed)


def add(package):
    package.header["block2.layer0.extra"] = package.header[NAME]
    package.weights["tensors"].append({**package.listed, "name": "block2.layer0.extra"})


def transpose(package):
    package.header[NAME]["shape"] = package.listed["shape"] = [192, 64]


def widen(package):
    package.header[NAME].update(dtype="F32", data_offsets=[0, 64 * 192 * 4])
    package.listed["dataType"] = "float32"


EDITS = [
    ("larger than the limit of 1 MiB", lambda p: p.manifest.update(pad="x" * (1 << 20))),
    ("schemaVersion 1", lambda p: p.manifest.update(schemaVersion=2)),
    ("architecture", lambda p: p.manifest.update(architecture="mlxdlss.other.v1")),
    ("not a plain name", lambda p: p.weights.update(file=str(p.file))),
    ("not a plain name", lambda p: p.weights.update(file=f"../{p.folder.name}/{p.file.name}")),
    ("not a plain name", lambda p: p.weights.update(file="sub/weights.safetensors")),
    ("not a plain name", lambda p: p.weights.update(file=".")),
    ("not a plain name", lambda p: p.weights.update(file="..")),
    ("cannot open gone", lambda p: p.weights.update(file="gone")),
    (f"{NAME} twice", lambda p: p.weights["tensors"].append(p.listed)),
    ("which the weights lack", lambda p: p.listed.update(name="other")),
    ("but the weights hold", lambda p: p.weights["tensors"].pop()),
    ("another shape or type", lambda p: p.listed.update(shape=[64, 191])),
    ("another shape or type", lambda p: p.listed.update(dataType="float32")),
    ("not stateless", lambda p: p.manifest["state"].update(kind="recurrent")),
    ("lists state tensors", lambda p: p.manifest["state"].update(tensors=[p.listed])),
    ("format is dlssnr-logical-v17", lambda p: p.header["__metadata__"].update(format="dlssnr-logical-v17")),
    ("no Neural Rendering model", lambda p: p.header.pop("__metadata__")),
    ("fully_logical", lambda p: p.header["__metadata__"].update(fully_logical="false")),
    ("neither F16 nor F32", lambda p: p.header[NAME].update(dtype="BF16")),
    ("disagree", lambda p: p.header[NAME].update(shape=[2**53, 2**53])),
    ("cut short", lambda p: p.data.pop()),
    (f"lack tensor {NAME}", drop),
    ("extra has no place in a network of depths 1,1,2", add),
    ("must have the shape 64x192", transpose),
    ("must be F16", widen),
]


@pytest.mark.parametrize(("words", "edit"), EDITS, ids=[words for words, _ in EDITS])
def test_each_fault_of_a_package_is_named(build, package, words, edit):
    edit(package)
    assert words in refusal(build, package.save())


def test_damaged_files_of_a_package_are_named(build, package):
    assert f"holds {NAME} twice" in refusal(
        build, package.save(lambda text: text.replace("k1.layer0.qkv", "k2.layer0.qkv"))
    )
    package.file.write_bytes(package.file.read_bytes()[:100])
    assert "does not have the SHA-256" in refusal(build, package.folder)
    assert "cut short" in refusal(build, package.file)
    assert "name its folder" in refusal(build, package.folder / "manifest.json")
    (package.folder / "manifest.json").write_text('{"schemaVersion": 1')
    assert "not a JSON object" in refusal(build, package.folder)


def test_a_reload_notices_a_package_changed_in_place(start_daemon, package):
    def digest():
        with Client.unix(daemon.socket) as client:
            return client.open(0, 8, 8)["model_sha256"]

    daemon = start_daemon("--model", package.folder, mock=True)
    before = digest()
    package.tensor(NAME)[0, 0] = 448
    package.save()
    daemon.reload()
    assert digest() != before


def write_opendlss(folder, named_payloads, edit=lambda manifest: None):
    (folder / "model/packed").mkdir(parents=True)
    stages, tensors = {"even": b"", "odd": b"lead-in"}, []
    for i, (name, payload) in enumerate(named_payloads):
        stage = list(stages)[i % 2]
        tensors.append(
            {"name": name, "stage": stage, "stageOffset": len(stages[stage]), "byteLength": len(payload)}
        )
        stages[stage] += payload
    manifest = {"tensors": tensors, "stages": []}
    for stage, data in stages.items():
        (folder / "model/packed" / stage).write_bytes(data)
        entry = {
            "id": stage,
            "file": f"packed/{stage}",
            "packedByteLength": len(data),
            "sha256": sha256(data),
        }
        manifest["stages"].append(entry)
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_an_opendlss_folder_may_lack_its_pads_and_its_blend_scale(release, tmp_path):
    *whole, (blend_scale, _) = records(release.tame.read_bytes())
    assert inspect(release, write_opendlss(tmp_path / "whole", records(release.tame.read_bytes())))[
        "sha256"
    ] == sha256(release.tame.read_bytes())

    # No other record of these weights ends in zeros, but for the last block's head.
    cut = [(name, payload.removesuffix(bytes(16))) for name, payload in whole[:-1]] + whole[-1:]
    assert sum(before != after for before, after in zip(whole, cut, strict=True)) == 8
    wanted = container([*whole, (blend_scale, np.float16(0.73974609375).tobytes())])
    release.model("export", write_opendlss(tmp_path / "cut", cut), tmp_path / "out")
    assert records((tmp_path / "out").read_bytes()) == records(wanted)


FOLDER_EDITS = {
    "does not have the SHA-256": lambda m: m["stages"][1].update(sha256="0" * 64),
    "does not have the length": lambda m: m["stages"][1].update(packedByteLength=5),
    "not a plain name": lambda m: m["stages"][0].update(file="packed/../../manifest.json"),
    "lies in no stage's file": lambda m: m["tensors"][0].update(stageOffset=2**40),
    "layer lies in no stage": lambda m: m["tensors"][0].update(stage="other"),
    "twice": lambda m: m["tensors"].append(m["tensors"][0]),
    "lack record block0": lambda m: m["tensors"].pop(0),
    "is no record": lambda m: m["tensors"][0].update(name="line\nbreak"),
}


@pytest.mark.parametrize("words", FOLDER_EDITS)
def test_each_fault_of_an_opendlss_folder_is_named(build, tmp_path, words):
    folder = write_opendlss(tmp_path / "folder", records(build.shallow.read_bytes()), FOLDER_EDITS[words])
    assert words in refusal(build, folder)
