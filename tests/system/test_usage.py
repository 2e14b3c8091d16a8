"""Command lines: help, and wrong usage."""

import pytest
from programs import only_line, run, small_video

WRONG = [
    ("nr-server --stdio --intensty 1", "no option --intensty"),
    ("nr-server --stdio clip.mp4", "'clip.mp4' is not expected"),
    ("nr-server --stdio --model", "--model needs a value"),
    ("nr-server --stdio --intensity 0,5", "--intensity takes a number"),
    ("nr-server --stdio --intensity nan", "--intensity takes a number"),
    ("nr-server --stdio --auto-mask=1", "--auto-mask takes no value"),
    ("nr-server --stdio --threads -1", "--threads takes a whole number"),
    ("nr-server --stdio --profile vivid", "standard|natural|cinematic|neutral"),
    ("nr-server --stdio --raw rgb24", "--size"),
    ("nr-server --stdio --size 8x8", "--raw"),
    ("nr-server --stdio --raw rgb24 --size 8193x1", "8192x8192"),
    ("nr-server --stdio --motion-scale 2", "two numbers"),
    ("nr-server --stdio --motion-format uv --motion-scale 2,2", "pixel only"),
    ("nr-server --stdio --motion-size 8x8", "no file"),
    ("nr-server --stdio --depth-mode closest-depth", "needs --depth"),
    ("nr-server --stdio --processing-scale 5", "from 0.25 to 4"),
    ("nr-server --stdio --transfer log", "srgb|linear|pq|hlg"),
    ("nr-client video in.mp4", "OUT is missing"),
    ("nr-server --intensity 1", "--intensity goes with --stdio"),
    ("nr-server --stdio --listen unix:x", "not for --stdio"),
    ("nr-client stream --server unix:x --threads 2", "--threads is the daemon's to set"),
    ("nr-client status --json --prometheus", "choose one"),
    ("nr-model train", "no command 'train'"),
    ("nr-model inspect", "MODEL is missing"),
    ("nr-model digests builtin", "--size"),
    ("nr-model bench builtin", "--size"),
    ("nr-model synth", "-o FILE"),
    ("nr-model synth --depths 4 -o x", "five depths"),
    ("nr-model synth --depths 4,4,6,8/1 -o x", "five depths"),
    ("nr-model synth --depths 1,0,1,1,1 -o x", "five depths"),
    ("nr-model synth --depths 1,1,1,1,1/33 -o x", "five depths"),
]


@pytest.mark.parametrize(("line", "words"), WRONG)
def test_wrong_usage_is_one_sentence_and_status_2(build, line, words, tmp_path):
    program, *arguments = line.split()
    result = run(build.folder / program, *arguments, status=2, cwd=tmp_path)
    assert words in only_line(result.log) and not result.stdout


@pytest.mark.parametrize(
    "line",
    [
        "nr-server",
        "nr-model",
        "nr-client",
        "nr-client stream",
        "nr-client video",
        "nr-client status",
        *(f"nr-model {c}" for c in ["inspect", "synth", "digests", "drift", "bench"]),
    ],
)
def test_help_goes_to_stdout(build, line):
    program, *arguments = line.split()
    assert run(build.folder / program, *arguments, "--help").stdout.startswith(f"Usage: {line}".encode())


@pytest.mark.parametrize("backend", ["cuda", "vulkan"])
def test_a_named_backend_never_falls_back(build, backend):
    result = build.pipe(small_video(1), "--backend", backend, status=1)
    assert backend in only_line(result.log).lower() and not result.stdout


def test_a_padded_size_must_cover_the_pattern_in_whole_tiles(build):
    for field in ["10x8", "4x8"]:
        assert (
            "multiples of 4"
            in build.model("digests", build.tame, "--size", "8x8", "--field", field, status=1).log
        )
