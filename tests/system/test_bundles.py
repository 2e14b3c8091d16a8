"""nr-client bundle, with pipe mode standing in for the vendor's runtime."""

import json

import numpy as np
import pytest
from programs import only_line, run
from test_frames import COLOUR, load, render

MOTION = load("motion")
JITTER = np.array([[0, 0], [0.25, -0.5], [-0.5, 0.125], [0, 0.25]], "<f4")


def bundle(build, *arguments, **options):
    return run(build.folder / "nr-client", "bundle", *arguments, **options)


def check(build, folder, *arguments, status=0):
    return bundle(build, "check", folder, "--model", build.shallow, *arguments, status=status)


def capture(build, folder, motion, *arguments, change=lambda output: output):
    motion.astype("<f4").tofile(folder / "motion")
    output = change(render(build, "--motion", folder / "motion", *arguments).copy())
    for name, frames in {
        "color": COLOUR,
        "motion": motion,
        "depth": COLOUR[..., 0],
        "output": output,
    }.items():
        for index, frame in enumerate(frames):
            frame.astype("<f4").tofile(folder / f"{name}-{index:06}.f32")


def make(build, folder, *arguments, status=0):
    return bundle(build, "make", folder, "--size", "56x40", *arguments, status=status)


@pytest.mark.parametrize("convention", ["pixel", "uv"])
def test_a_bundle_of_our_own_output_matches_exactly(build, tmp_path, convention):
    JITTER.tofile(tmp_path / "jitter")
    motion, arguments = MOTION / [56, 40], ["--motion-format", "uv"]
    if convention == "pixel":
        motion = MOTION[:, ::2, ::2]
        arguments = ["--motion-size", "28x20", "--motion-scale", "-0.5,0.5", "--jitter", tmp_path / "jitter"]
    capture(build, tmp_path, motion, *arguments)
    make(build, tmp_path, *arguments)
    assert ("motionScaleX" in json.loads((tmp_path / "manifest.json").read_text())) == (convention == "pixel")
    lines = check(build, tmp_path, "--tolerance", 0).stdout.decode().splitlines()
    assert [line.split() for line in lines[1:]] == [
        [label, "0.000000", "0.000000", "inf"] for label in [*"0123", "all"]
    ]


@pytest.mark.parametrize(
    ("miss", "words"), [(0.25, "above the tolerance"), (np.nan, "1 values are not finite")]
)
def test_check_reports_the_errors_and_fails_beyond_the_tolerance(release, tmp_path, miss, words):
    def spoil(output):
        output[2, 3, 4, 1] += miss
        return output

    capture(release, tmp_path, MOTION, change=spoil)
    make(release, tmp_path)
    assert words in only_line(check(release, tmp_path, status=1).log)
    lines = check(release, tmp_path, "--tolerance", 0.3, status=int(np.isnan(miss))).stdout.splitlines()
    for line, count in [(lines[3], COLOUR[0].size), (lines[5], COLOUR.size)] if miss > 0 else []:
        wanted = [miss, miss / count, 10 * np.log10(count / miss**2)]
        assert [float(word) for word in line.split()[1:]] == pytest.approx(wanted, rel=1e-3, abs=1e-6)


def test_make_refuses_gaps_links_wrong_sizes_and_an_existing_manifest(build, tmp_path):
    def refusal():
        return only_line(make(build, tmp_path, status=1).log)

    assert "no captures" in refusal()
    capture(build, tmp_path, MOTION)
    file = tmp_path / "color-000002.f32"
    file.rename(tmp_path / "elsewhere")
    assert f"cannot open {file.name}" in refusal()
    file.symlink_to("elsewhere")
    assert "symbolic link" in refusal()
    file.unlink()
    file.write_bytes(bytes(12))
    assert "has 12 bytes" in refusal()
    (tmp_path / "elsewhere").rename(file)
    make(build, tmp_path)
    assert "already has a manifest" in refusal()


EDITS = {
    "schemaVersion 1": lambda m: m.update(schemaVersion="1"),
    "a width and a height": lambda m: m.update(width=2**32 + 56),
    "lists no frames": lambda m: m.update(frames=[]),
    "motionConvention": lambda m: m.update(motionConvention="forward"),
    "needs motionScaleX": lambda m: m.pop("motionScaleY"),
    "where 55x40": lambda m: m.update(width=55),
    "not a plain name": lambda m: m["frames"][3]["depth"].update(file="../depth"),
    "SHA-256": lambda m: m["frames"][3]["output"].update(file="color-000003.f32"),
}


def test_check_names_each_fault_of_a_manifest_before_it_renders(build, tmp_path):
    capture(build, tmp_path, MOTION)
    make(build, tmp_path)
    sound = (tmp_path / "manifest.json").read_text()
    for words, edit in EDITS.items():
        edit(manifest := json.loads(sound))
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        result = check(build, tmp_path, status=1)
        assert words in only_line(result.log) and not result.stdout
