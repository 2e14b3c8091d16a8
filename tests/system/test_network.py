"""The network against the digest vectors, and fast precision against exact."""

import hashlib
import json
import struct

import binaries
import pytest
from programs import VECTORS, only_line

PATTERNS = {
    "large": ["--size", "64x64"],
    "small": ["--size", "200x330"],
    "quick": ["--size", "90x70", "--field", "96x80"],
    "ranges": ["--size", "2060x12", "--field", "2060x12"],
}

# The real ranges make attention sharp, which magnifies the rounding of its scores.
RANGES_LIMIT_FACTOR = 1.5


def published(name):
    (file,) = VECTORS.glob(f"{name}-*.tsv")
    return [line for line in file.read_text().splitlines() if not line.startswith("#")]


def lines_of(build, *arguments, gpu=None):
    result = build.model(*arguments, *gpu.arguments, env=gpu.env) if gpu else build.model(*arguments)
    return result.stdout.decode().splitlines()


def digests(build, model, *arguments, gpu=None):
    return lines_of(build, "digests", model, *arguments, gpu=gpu)


@pytest.fixture(scope="session")
def instruction_sets(release):
    """Those that this processor has, from the refusal of one that it has not."""
    log = release.model("digests", "builtin", "--size", "1x1", "--device", "abacus", status=1).log
    sets = only_line(log).split("offers ")[1].split(", ")
    assert sets[-1] == "portable"
    return sets


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("large", "e7bb1afa00aa2d870f8442773285ec2011df474ef95df65bd331f433026b4327"),
        ("small", "dea9abaaca7e72f751b757f0eace7bdcfbd2d6ab4afa9a10a2555f5f57f5709b"),
        ("quick", "fdfd8ed501a39e6d462ab7cd9128cc0db57d669c2ee7db2e734342577d9d119b"),
        ("tame", "b1f7f3b11f693069a89bd7cb932f684307fddecb0d07fb74d5727209b07287d1"),
    ],
)
def test_synthetic_weights_have_the_published_digest(weights, name, digest):
    assert hashlib.sha256(weights(name).read_bytes()).hexdigest() == digest


@pytest.mark.parametrize("name", ["large", "small", "ranges"])
def test_exact_reproduces_the_full_vectors(release, weights, instruction_sets, name):
    for threads, device in enumerate(instruction_sets[:-1] or instruction_sets, start=2):
        found = digests(release, weights(name), *PATTERNS[name], "--device", device, "--threads", threads)
        assert found == published(name)


@pytest.mark.quick
def test_exact_reproduces_the_quick_vector_on_every_instruction_set(build, weights, instruction_sets):
    for device in instruction_sets:
        assert digests(build, weights("quick"), *PATTERNS["quick"], "--device", device) == published("quick")


@pytest.mark.parametrize("threads", [1, 3, 17])
def test_exact_reproduces_the_quick_vector_at_any_thread_count(release, weights, threads):
    assert digests(release, weights("quick"), *PATTERNS["quick"], "--threads", threads) == published("quick")


def head_drift_after_checking_each_block(build, model, *arguments, gpu=None, factor=1):
    *rows, (last, head, _) = map(str.split, lines_of(build, "drift", model, *arguments, gpu=gpu))
    shapes = dict(line.split()[:2] for line in digests(build, model, *arguments, "--precision", "fast"))
    assert [row[0] for row in rows] == list(shapes) and last == "whole-network"

    first_global = next(name for name, shape in shapes.items() if shape.endswith("x1024"))
    for checkpoint, drift, _ in rows:
        assert float(drift) <= factor * (0.09 if checkpoint == first_global else 0.05), checkpoint
    assert float(head) > 0.01, "fast and exact cannot be this close, so one was compared with itself"
    return float(head)


@pytest.mark.parametrize("name", ["large", "small", "quick"])
def test_fast_keeps_its_limits(release, weights, name):
    assert head_drift_after_checking_each_block(release, weights(name), *PATTERNS[name]) <= 0.08


def check_limits_on_the_real_ranges(build, weights, gpu=None):
    arguments = [weights("ranges"), *PATTERNS["ranges"]]
    head = head_drift_after_checking_each_block(build, *arguments, gpu=gpu, factor=RANGES_LIMIT_FACTOR)
    assert head <= RANGES_LIMIT_FACTOR * 0.08


def test_fast_keeps_its_limits_on_the_real_ranges(release, weights):
    check_limits_on_the_real_ranges(release, weights)


def test_the_real_ranges_are_reached_at_both_ends(release, weights):
    rows = [line.split() for line in lines_of(release, "inspect", weights("ranges"))]
    biases, temperatures = (
        [float(value) for row in rows if row and row[0].endswith(name) for value in row[3:5]]
        for name in ("attn_bias", "attn_scale")
    )
    assert (min(biases), max(biases)) == (-126.5, 0)
    assert 0.0145 <= min(temperatures) < 0.015 and 27 < max(temperatures) <= 28.44


def test_fast_gives_the_same_bytes_on_any_threads_and_instruction_set(build, weights, instruction_sets):
    arguments = [weights("quick"), *PATTERNS["quick"], "--precision", "fast"]
    first = digests(build, *arguments)
    assert first != published("quick")
    for threads, device in zip([1, 7, 2], instruction_sets, strict=False):
        assert digests(build, *arguments, "--threads", threads, "--device", device) == first


def test_global_attention_over_several_runs_of_keys(release, weights):
    """Level 5 has 144 tokens here: two whole runs and a padded one."""
    head_drift_after_checking_each_block(release, weights("tame"), "--size", "600x600")
    arguments = [weights("tame"), "--size", "600x600", "--precision", "fast"]
    assert digests(release, *arguments, "--threads", 1) == digests(release, *arguments, "--threads", 40)


def test_fast_keeps_its_block_limits_with_large_activations(release, weights, tmp_path):
    """A 24 times louder adapter sends values past 64, where the fast kernels change their format."""
    records = dict(binaries.records(weights("quick").read_bytes()))
    pre, at = records["block0.layer0.layer"], 8192 + 16
    louder = [24 * value for value in struct.unpack_from("<512e", pre, at)]
    records["block0.layer0.layer"] = pre[:at] + struct.pack("<512e", *louder) + pre[at + 1024 :]
    (tmp_path / "loud").write_bytes(binaries.container(records.items()))
    assert float(digests(release, tmp_path / "loud", *PATTERNS["quick"])[0].split()[2]) > 20
    head_drift_after_checking_each_block(release, tmp_path / "loud", *PATTERNS["quick"])


def test_dump_writes_the_bytes_behind_each_digest(build, weights, tmp_path):
    lines = digests(build, weights("tiny"), "--size", "8x8", "--field", "8x12", "--dump", tmp_path / "new")
    dumped = {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in (tmp_path / "new").iterdir()
    }
    assert dumped == {line.split()[0]: line.split()[3] for line in lines}


def test_bench_reports_every_figure(release, weights):
    report = json.loads(
        release.model("bench", weights("tiny"), "--size", "64x48", "--frames", 1, "--json").stdout
    )
    assert report["share_of_sgemm"] == pytest.approx(report["gflops"] / report["sgemm_gflops"])
    assert sum(stage["seconds"] for stage in report["stages"]) <= report["frame_seconds"]
    assert sum(stage["gflop"] for stage in report["stages"]) == pytest.approx(report["frame_gflop"])
    assert report["peak_memory_mib"] > 0 and report["startup_seconds"] > 0


def test_check_passes_on_the_cpu_and_fails_when_nothing_matches(release):
    lines = lines_of(release, "check", "--backend", "cpu")
    assert [line.split()[:2] for line in lines[1:7]] == [
        ["ok", name] for name in ["quick", "ranges", "small", "large", "frames", "generation"]
    ]
    assert "every digest is equal" in lines[10] and lines[-1] == "12 passed, 0 failed"
    assert "no device or kernels match" in release.model("check", "--device", "abacus", status=1).log
