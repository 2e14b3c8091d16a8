"""Runs each cmocka test in both builds, and a short seeded run of each fuzzer."""

import re

import pytest
from fuzz_seeds import SEEDS, write_seeds
from programs import BUILD, ROOT, THREAD_SANITIZED, run

UNIT_TESTS = [
    (source.stem, name)
    for source in sorted((ROOT / "tests/unit").glob("test_*.c"))
    for name in run(BUILD / "tests" / source.stem, "--list").stdout.decode().split()
]


@pytest.mark.parametrize(("program", "name"), UNIT_TESTS)
@pytest.mark.quick
def test_unit(build, program, name):
    result = run(build.folder / "tests" / program, name, cwd=ROOT)
    assert f"OK ] {name}" in result.stdout.decode()


@pytest.mark.parametrize("target", SEEDS)
@pytest.mark.fuzz
def test_fuzzer(target, tmp_path):
    write_seeds(target, tmp_path / "corpus")
    result = run(BUILD / "fuzz" / target, "-seed=1", "-runs=30000", "corpus", cwd=tmp_path)
    assert "Done 30000 runs" in result.log


@pytest.mark.sanitized
def test_the_pipeline_has_no_race():
    assert "PASSED" in run(THREAD_SANITIZED / "tests/test_pipeline").log


def test_the_kernels_bench_covers_each_kernel_in_both_precisions():
    table = (
        (ROOT / "engine/cpu/kernels.h").read_text().split("struct nr_kernels {")[1].split("} nr_kernels")[0]
    )
    lines = run(BUILD / "tests/test_kernels", "--bench").stdout.decode().splitlines()
    wanted = [
        [name, precision, "portable"]
        for name in re.findall(r"\(\*(\w+)\)", table)
        for precision in ("fast", "exact")
    ]
    assert [line.split()[:3] for line in lines] == wanted
