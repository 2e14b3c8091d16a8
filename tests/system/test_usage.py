"""Command lines: help, and wrong usage."""

import re

import pytest
from programs import only_line, run, small_video

pytestmark = pytest.mark.quick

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


COMMANDS = [
    "nr-server",
    *(
        f"nr-client {c}"
        for c in ("video", "web", "batch", "submit", "stream", "play", "adjust", "status", "compare")
    ),
    *(f"nr-client bundle {c}" for c in ("make", "check")),
    *(f"nr-client mlxdlss {c}" for c in ("stream", "framegen-stream")),
    *(
        f"nr-model {c}"
        for c in ["inspect", "export", "synth", "digests", "drift", "bench", "devices", "check"]
    ),
]


def help_of(build, line):
    program, *arguments = line.split()
    return run(build.folder / program, *arguments, "--help").stdout.decode()


def options_in(text):
    """Each listed option, and its description."""
    return {
        name: " ".join(words.split())
        for name, words in re.findall(r"^  (-\S+) \S*\s+(.*(?:\n {32}.*)*)", text, re.M)
    }


@pytest.mark.parametrize(
    "line", [*COMMANDS, "nr-client", "nr-client bundle", "nr-client mlxdlss", "nr-model"]
)
def test_help_opens_with_examples_and_describes_every_option(build, line):
    text = help_of(build, line)
    usage, examples = text.split("\n\n")[:2]
    title, *examples = examples.splitlines()
    assert usage.startswith(f"Usage: {line}") and title == "Examples:" and len(examples) in (2, 3)
    assert max(map(len, text.splitlines())) <= 100
    options = options_in(text)
    for name, words in options.items():
        assert len(words.split()) >= 3 and not words.startswith(("-", "of ", "default")), name
    for example in examples if line in COMMANDS else []:
        assert set(re.findall(r" (-\S+)", example.split(line)[1].split("|")[0])) <= {*options, "--"}


def test_help_lists_only_what_a_command_takes(release):
    stream, video, batch = (
        options_in(help_of(release, f"nr-client {c}")) for c in ("stream", "video", "batch")
    )
    assert {"--raw", "--size", "--matrix", "--skin-structure"} <= set(stream)
    assert not {"--raw", "--size"} & set(video) and not {"--raw", "--size", "--matrix", "--range"} & set(
        batch
    )


@pytest.mark.parametrize("command", ["nr-server --stdio", "nr-client stream"])
@pytest.mark.parametrize(
    ("options", "ignored"),
    [
        ("--skin-structure 0.5 --auto-mask --skin-structure 1", ["--auto-mask", "--skin-structure"]),
        ("--style-index 7 --local-tone 0.5", ["--style-index", "--local-tone"]),
        ("--profile natural --local-tone 0.5 --local-structure 0.5 --intensity 0.5", []),
        ("--network small", ["choice of network"]),
    ],
)
def test_an_option_that_the_model_ignores_says_so_once(release, command, options, ignored):
    program, *arguments = f"{command} --quiet {options}".split()
    lines = run(release.folder / program, *arguments, data=small_video(3)).log.splitlines()
    assert len(lines) == len(ignored) and all(
        words in line for words, line in zip(ignored, lines, strict=True)
    )


def test_another_model_ignores_no_control(release):
    assert not release.pipe(small_video(1), "--auto-mask", "--style-index", 7).log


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
