"""The PyTorch reference against the C engine."""

import json

import numpy as np
import pytest
import torch
from footage import noisy, photo, rendered
from nr_train import files, frame, levels, numbers, tuning
from nr_train.network import Block
from nr_train.topology import Depths, Shape
from programs import BUILD, Build, run
from safetensors import safe_open
from test_frames import COLOUR, MOTION, load, render, score

PADDED_SIZES = {
    (64, 64): (336, 320),
    (512, 512): (576, 512),
    (640, 360): (640, 384),
    (1920, 1080): (1920, 1152),
}
FULL, SHALLOW = "1,1,1,1,1/1", "1,1,2"


def relative_error(found, wanted):
    return float(torch.linalg.norm(found - wanted) / torch.linalg.norm(wanted))


def test_rounding_equals_torchs_own_for_every_half():
    halves = torch.arange(-(1 << 15), 1 << 15, dtype=torch.int16).view(torch.half).float()
    halves = halves[halves.isfinite()]
    assert torch.equal(numbers.quantise(halves), halves.clamp(-448, 448).to(torch.float8_e4m3fn).float())
    assert torch.equal(numbers.half(halves * 0.7), (halves * 0.7).half().float())


@pytest.mark.parametrize("function", [numbers.wexp, numbers.gexp])
def test_the_exponentials_have_the_slope_of_their_trend(function):
    s = torch.linspace(-2.5, 2.5, 5001, requires_grad=True)
    function(s).log().sum().backward()
    trend = np.polyfit(s.detach(), function(s).log().detach(), 1)[0]
    assert s.grad.numpy() == pytest.approx(trend, rel=0.01)


def drift(model, size, padded, folder):
    """Returns the errors of the head, and of the worst block that is given exact inputs."""
    geometry = "--size", "{}x{}".format(*size), "--field", "{}x{}".format(*padded)
    exact = read_dump(
        folder, run(BUILD / "nr-model", "digests", model, *geometry, "--dump", folder).stdout.decode()
    )
    network, errors = files.load(model), []
    with torch.no_grad():
        for i, block in enumerate(network.blocks):
            if is_plain(network.blocks, i):
                given = exact.get(f"transition-{i - 1}-{i}", exact[f"block-{i - 1}"])
                errors.append(relative_error(numbers.quantise(block(given)), exact[f"block-{i}"]))
        assert len(errors) >= len(network.depths.stages)
        return relative_error(network(pattern_features(*size, padded)), exact["head"]), max(errors)


@pytest.mark.parametrize(
    ("depths", "seed", "size", "padded"),
    [("2,2,2,2,2/1", 2, (90, 70), (96, 80)), ("4,4,6,8,8", 1, (64, 64), PADDED_SIZES[64, 64])],
    ids=["quick", "large"],
)
def test_the_forward_pass_keeps_the_fast_limits(synthetic, tmp_path, depths, seed, size, padded):
    head, block = drift(synthetic(depths, seed=seed), size, padded, tmp_path)
    assert head <= 0.08 and block <= 0.05


@pytest.mark.parametrize("depths", [SHALLOW, "2,3"])
def test_a_shallow_network_drifts_no_more_than_in_the_engine(synthetic, tmp_path, depths):
    """The head's limit is set for the vectors. Other random weights amplify rounding more or less."""
    listing = run(
        BUILD / "nr-model", "drift", synthetic(depths), "--size", "90x70", "--field", "96x80"
    ).stdout
    engines_head = float(listing.splitlines()[-1].split()[1])
    head, block = drift(synthetic(depths), (90, 70), (96, 80), tmp_path)
    assert head <= 1.05 * engines_head and block <= 0.05


def is_plain(blocks: list[Block], i):
    """Whether the block's whole input is a checkpoint."""
    shape, before = blocks[i].shape, blocks[i - 1].shape
    return shape.kind not in ("pre", "post") and not shape.up and not (before.kind == "split" and before.down)


def read_dump(folder, listing):
    tensors = {}
    for name, shape, *_ in map(str.split, listing.splitlines()):
        width, height, channels = map(int, shape.split("x"))
        data = torch.frombuffer(bytearray((folder / name).read_bytes()), dtype=torch.uint8)
        element = {1: torch.float8_e4m3fn, 2: torch.half, 4: torch.float}[
            len(data) // (width * height * channels)
        ]
        tensors[name] = data.view(element).float().reshape(1, height, width, channels)
    return tensors


def pattern_features(width, height, padded):
    """As docs/network.md describes the test pattern."""

    def pattern(x, y):
        disc = (2 * x + 1 - width) ** 2 + (2 * y + 1 - height) ** 2 < (0.66 * min(width, height)) ** 2
        green = (y + 0.5) / height / 2 + 0.125 + 0.25 * ((x // 8 + y // 8) % 2)
        blue = np.where((x % 16 == 0) | (y % 16 == 0), 1, 0.125 + 0.75 * disc)
        return torch.tensor(np.stack([(x + 0.5) / width, green, blue], -1)).float()[None]

    x, y = np.meshgrid(range(width), range(height))
    features = frame.features(
        pattern(x, y),
        pattern((x - 2).clip(0), (y - 1).clip(0)),
        torch.ones(1, height, width, 1),
        frame.Controls(),
        0,
        padded,
    )
    state = frame.pixel_hashes(*padded, 1)
    for channel in range(3):
        for shift in (13, -17, 5):
            state ^= (state << shift if shift > 0 else state >> -shift) & frame.WORD
        total = sum(state >> shift & 255 for shift in (0, 8, 16, 24))
        features[..., channel] = numbers.half(((total - 510) / 21845**0.5).float())
    return features


def play(network, **options):
    history, pictures = None, []
    for index, (colour, motion) in enumerate(zip(COLOUR, load("motion"), strict=True)):
        given = torch.tensor(colour)[None], history, torch.tensor(motion)[None]
        picture, history = frame.render(network, *given, index=index, **options)
        pictures.append(picture[0])
    return torch.stack(pictures)


@pytest.mark.parametrize(
    ("case", "controls"),
    [("plain", frame.Controls()), ("controls", frame.Controls(64, 0.75, 0.25, skin=0.5, auto_mask=True))],
)
def test_whole_frames_meet_the_frame_vectors(synthetic, case, controls):
    with torch.no_grad():
        assert score(play(files.load(synthetic(FULL, "--tame")), controls=controls).numpy(), case) <= 0.10


def test_a_shallow_networks_frames_are_the_engines(synthetic, tmp_path):
    model = synthetic(SHALLOW, "--tame")
    confidence = np.random.default_rng(0).random((40, 56, 1), np.float32)
    confidence.tofile(tmp_path / "confidence")
    wanted = render(
        Build(BUILD, model, model), *MOTION, "--confidence", tmp_path / "confidence", "--precision", "exact"
    )
    with torch.no_grad():
        found = play(files.load(model), confidence=torch.tensor(confidence))
    assert relative_error(found - torch.tensor(COLOUR), torch.tensor(wanted - COLOUR)) <= 0.10


@pytest.mark.parametrize("phase", range(4))
@pytest.mark.parametrize("channels", [32, 64, 256])
def test_a_fused_block_has_the_references_result_and_gradients(channels, phase, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1 + phase)
    torch.manual_seed(phase)
    block = Block(Shape("window", channels, phase))
    for values in block.parameters():
        values.data.normal_(0, values.shape[-2] ** -0.5 if values.dim() > 1 else 1)
    r, weights = torch.randn(2, 12, 20, channels, requires_grad=True), torch.randn(2, 12, 20, channels)

    def results(is_fused):
        block.is_fused = is_fused
        raw = block(r)
        return raw.detach(), *torch.autograd.grad((raw * weights).sum(), [r, *block.parameters()])

    assert max(map(relative_error, results(True), results(False))) <= 0.02


@pytest.mark.parametrize("transfer", ["srgb", "linear"])
@pytest.mark.parametrize(
    ("features", "scale"), [(slice(10, 16), 0.5), (slice(3), 20)], ids=["levels", "filter"]
)
def test_a_conditioned_networks_frames_are_the_engines(synthetic, tmp_path, transfer, features, scale):
    """Its result hangs on these features, so a wrong one shows."""
    network = files.load(synthetic("1,1", "--tame"))
    tuning.make_conditioned(network)
    network.blocks[0].adapter.data[features] = (
        scale * torch.randn(16, 32, generator=torch.manual_seed(0))[features]
    )
    network.blocks[0].adapter.data *= tuning.free_weights()
    files.save(network, tmp_path / "model")
    source = noisy(photo()[None, 60:160, 150:300], 0.03)
    source[:, :20] = 0
    options = ["--precision", "exact", "--warmup", 1, "--black-bars", "render", "--transfer", transfer]
    model = Build(BUILD, tmp_path / "model", tmp_path / "model")
    colour, wanted = torch.tensor(source), torch.tensor(rendered(model, source, *options))
    if transfer == "linear":
        colour, wanted = levels.log_encoded(colour), levels.log_encoded(wanted)
    history = None
    for repeats in (False, True):
        conditions = levels.as_conditions(levels.measure(colour), repeats, transfer == "linear")
        with torch.no_grad():
            found, history = frame.render(
                network, colour, history, controls=frame.Controls(conditions=conditions[:, None, None])
            )
    assert relative_error(found - colour, wanted - colour) <= 0.10


def test_padded_sizes_are_those_of_the_engine():
    large = Depths.parse("4,4,6,8,8")
    assert len(large.shapes()) == 71
    assert [large.padded_size(*size) for size in PADDED_SIZES] == list(PADDED_SIZES.values())


def test_every_tensor_gets_a_finite_gradient_that_is_not_zero(synthetic):
    network = files.load(synthetic(FULL, "--tame"))
    colour, history = torch.tensor(COLOUR[1:2]), torch.tensor(COLOUR[:1], requires_grad=True)
    picture, _ = frame.render(network, colour, history, torch.tensor(load("motion")[1:2]))
    (picture - colour).square().sum().backward()
    for name, values in [*network.named_parameters(), ("history", history)]:
        assert values.grad.isfinite().all() and values.grad.any(), name


@pytest.mark.parametrize("depths", [FULL, SHALLOW])
def test_a_model_is_saved_as_it_was_loaded(synthetic, tmp_path, depths):
    files.save(files.load(synthetic(depths)), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == synthetic(depths).read_bytes()
    with pytest.raises(files.ModelError, match="exists"):
        files.save(files.load(synthetic(SHALLOW)), tmp_path / "again")


def test_safetensors_opens_an_exported_package(synthetic, tmp_path):
    files.nr_model("export", synthetic("2,2,2,2,2"), tmp_path / "small.dlssmodel")
    listed = json.loads((tmp_path / "small.dlssmodel/manifest.json").read_text())["weights"]["tensors"]
    with safe_open(tmp_path / "small.dlssmodel/weights.safetensors", "pt") as file:
        assert file.metadata() == files.METADATA and len(file.keys()) == 281
        assert all(list(file.get_tensor(entry["name"]).shape) == entry["shape"] for entry in listed)
