"""The fatbinaries in a DLL, as nvcc builds them."""

import shutil

import pytest
from binaries import LARGE, dll
from programs import run
from test_weights import inspect

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
SOURCE = (
    'extern "C" __global__ void first(float *x) { *x = 1; }\n__global__ void second(int *x) { *x = 2; }\n'
)


@pytest.mark.skipif(not NVCC, reason="this needs nvcc")
def test_inspect_lists_and_extracts_them(build, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    fatbins = []
    for options in (["-arch=sm_89", "--compress-mode=size"], ["-arch=compute_120", "--no-compress"]):
        run(NVCC, "-fatbin", *options, "-o", tmp_path / "k.fatbin", tmp_path / "k.cu")
        fatbins.append((tmp_path / "k.fatbin").read_bytes())
    assert b"\x28\xb5\x2f\xfd" in fatbins[0] and b".entry first" not in fatbins[0]
    sections = [fatbins[0][:20] + b"a false start" + fatbins[0], b"odd" + fatbins[1]]
    (tmp_path / "k.dll").write_bytes(dll({LARGE: build.shallow.read_bytes()}, before=sections))

    found = inspect(build, tmp_path / "k.dll", "--extract", tmp_path / "out")["fatbinaries"]
    names = ["_Z6secondPi", "first"]
    assert [
        {entry["target"]: sorted(entry.get("kernels", [])) for entry in one["entries"]} for one in found
    ] == [
        {"sm_89": [], "compute_89": names},
        {"compute_120": names},
    ]
    assert [(tmp_path / f"out/{i}.fatbin").read_bytes() for i in (0, 1)] == fatbins
    assert ".target sm_89" in (tmp_path / "out/0.compute_89.ptx").read_text()
    assert b"  compute_120\n    first\n" in build.model("inspect", tmp_path / "k.dll").stdout


def test_a_container_has_none(build, tmp_path):
    assert inspect(build, build.shallow)["fatbinaries"] == []
    assert (
        "no fatbinaries" in build.model("inspect", build.shallow, "--extract", tmp_path / "out", status=1).log
    )
    assert not (tmp_path / "out").exists()
