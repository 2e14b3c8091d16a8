"""Measures a model on a folder of clean photographs, such as Kodak's, and on a linear render."""

import argparse
import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray
from PIL import Image
from quality import NLMEANS, Codes, Server, at_best, filtered, psnr, row, through, with_noise

Floats = NDArray[np.float32]
Damage = Callable[[Codes], Codes]

ROOM = Path(__file__).resolve().parents[1] / "tests/data/blender/room"
LIGHT_LEVELS = [0.02, 0.18, 1, 5, 40]


def as_jpeg(still: Codes, quality: int) -> Codes:
    file = io.BytesIO()
    Image.fromarray(still[0]).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))[None]


def with_grain(still: Codes) -> Codes:
    """Grey, of sigma 10, and two pixels wide."""
    grain = np.random.default_rng(1).standard_normal((still.shape[1] // 2, still.shape[2] // 2))
    grain = cv2.resize(grain, still.shape[2:0:-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray((still + grain[..., None] * 10 / grain.std()).round().clip(0, 255), np.uint8)


def with_scaled_noise(still: Codes) -> Codes:
    """As if noise of sigma 15 had been enlarged by a half."""
    noise = np.random.default_rng(1).normal(0, 15, (still.shape[1] * 2 // 3, still.shape[2] * 2 // 3, 3))
    noise = cv2.resize(noise, still.shape[2:0:-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray((still + noise).round().clip(0, 255), np.uint8)


REAL_NOISES: dict[str, Damage] = {
    "grain two pixels wide": with_grain,
    "noise added to 4:2:0": lambda still: filtered(still, "format=yuv420p,noise=alls=20"),
    "noise that was enlarged": with_scaled_noise,
    "noise, then JPEG at quality 75": lambda still: as_jpeg(with_noise(still), 75),
}


def linear_noise(server: Server, level: float, fireflies: float = 0) -> tuple[float, float]:
    """For flat light with 20% noise, the share of the error that stays, and the error of the mean."""
    rng = np.random.default_rng(1)
    noisy = 1 + 0.2 * rng.standard_normal((96, 128, 3)) + 100 * (rng.random((96, 128, 1)) < fireflies)
    options = ["--raw", "rgbf32le", "--size", "128x96", "--transfer", "linear"]
    result = np.frombuffer(server.pipe((noisy * level).astype("<f4").tobytes(), *options), "<f4") / level
    return float(result.std() / noisy.std()), float(result.mean() - 1)


def room(kind: str, folder: Path = ROOM) -> Floats:
    """The Blender test render, noisy or clean."""
    frames = [oiio.ImageBuf(str(path)) for path in sorted(folder.glob(f"{kind}_*.exr"))]
    return np.stack([oiio.ImageBufAlgo.channels(one, (0, 1, 2)).get_pixels() for one in frames])


def light_psnr(found: Floats, wanted: Floats) -> float:
    """As displayed: clipped, at a gamma of 2.2."""
    difference = found.clip(0, 1) ** (1 / 2.2) - wanted.clip(0, 1) ** (1 / 2.2)
    return float(-10 * np.log10(np.mean(difference**2)))


def report_render(server: Server) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [server.build / "nr-client", "batch", "--quiet", "--model", server.model]
        through([*command, ROOM / "noisy_####.exr", f"{folder}/noisy_####.exr"])
        before, after = (light_psnr(room("noisy", one), room("clean")) for one in (ROOM, Path(folder)))
    row("Blender's room at 4 samples, PSNR in dB", f"{before:.2f} to {after:.2f}")


def report_stills(server: Server, stills: list[Codes], with_filters: bool) -> None:
    def scores(damage: Damage, clean: list[Codes] = stills) -> tuple[Floats, Floats]:
        pairs = [(damage(one), one) for one in clean]
        before = [psnr(damaged, one) for damaged, one in pairs]
        return np.asarray(before), np.asarray([psnr(server.render(damaged), one) for damaged, one in pairs])

    print(f"{len(stills)} photographs, mean PSNR in dB")
    after = scores(lambda still: still)[1]
    whole = 10 * np.log10(255**2 / np.mean(255**2 / 10 ** (after / 10)))
    row(
        "clean, against themselves",
        f"{whole:.2f} over all samples, median {np.median(after):.2f}, worst {after.min():.2f}",
    )
    for sigma in (15, 25, 50):
        row(f"noise of sigma {sigma}", scores(partial(with_noise, sigma=sigma))[1].mean())
    for quality in (10, 30):
        before, after = scores(partial(as_jpeg, quality=quality))
        row(
            f"JPEG at quality {quality}",
            f"{(after - before).mean():+.2f}, least {(after - before).min():+.2f}",
        )
    clean = [one for one in stills[::3] if one.shape == stills[0].shape]
    for name, damage in REAL_NOISES.items():
        before, after = scores(damage, clean)
        row(f"{name}, on {len(clean)}", f"{before.mean():.2f} to {after.mean():.2f}")
        if with_filters:
            damaged = np.concatenate([damage(one) for one in clean])
            graph = at_best(NLMEANS, damaged, np.concatenate(clean), slice(None, None, 3)).split()[1]
            mean = np.mean(
                [psnr(*pair) for pair in zip(filtered(damaged, graph), np.concatenate(clean), strict=True)]
            )
            row("  nlmeans", f"{mean:.2f}  {graph}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("pictures", type=Path, nargs="?")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--no-filters", action="store_true")
    given = parser.parse_args()
    server = Server(given.build, given.model)
    print("Linear light with 20% noise: the share that stays, and the error of the mean")
    for level in LIGHT_LEVELS:
        row(f"at {level}", "{:.0%} {:+.1%}".format(*linear_noise(server, level)))
    row("at 1, with a firefly in each 1000 pixels", "{:.0%} {:+.1%}".format(*linear_noise(server, 1, 0.001)))
    report_render(server)
    if given.pictures:
        stills = [
            np.asarray(Image.open(path).convert("RGB"))[None] for path in sorted(given.pictures.iterdir())
        ]
        report_stills(server, stills, not given.no_filters)


if __name__ == "__main__":
    main()
