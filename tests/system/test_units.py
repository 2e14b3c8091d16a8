"""Runs each cmocka test in both builds, and a short seeded run of each fuzzer."""

import pytest
from fuzz_seeds import SEEDS, write_seeds
from programs import BUILD, ROOT, run

UNIT_TESTS = [
    (source.stem, name)
    for source in sorted((ROOT / "tests/unit").glob("test_*.c"))
    for name in run(BUILD / "tests" / source.stem, "--list").stdout.decode().split()
]


@pytest.mark.parametrize(("program", "name"), UNIT_TESTS)
def test_unit(build, program, name):
    result = run(build.folder / "tests" / program, name, cwd=ROOT)
    assert f"OK ] {name}" in result.stdout.decode()


@pytest.mark.parametrize("target", SEEDS)
def test_fuzzer(target, tmp_path):
    write_seeds(target, tmp_path / "corpus")
    result = run(BUILD / "fuzz" / target, "-seed=1", "-runs=30000", "corpus", cwd=tmp_path)
    assert "Done 30000 runs" in result.log
