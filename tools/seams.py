"""Measures the seam after a lead-in, and the settling after a warm-up."""

import argparse
from pathlib import Path

import numpy as np
from quality import CLIPS, Codes, Footage, Server, with_noise

JOIN = 40


def change(before: Codes, after: Codes) -> float:
    return float(np.abs(after.astype(np.float32) - before).mean())


def report_seams(server: Server, name: str, frames: Codes) -> None:
    single = server.render(frames)
    inside = [change(single[at - 1], single[at]) for at in range(JOIN // 2, JOIN + 1)]
    print(
        f"{name}: a single run changes by {inside[-1]:.2f} codes at the join, and {max(inside):.2f} at most"
    )
    for lead_in in (0, 1, 2, 4, 8, 16, 32):
        joined = server.render(frames[JOIN - lead_in :], "--first-index", JOIN - lead_in)[-1]
        print(
            f"  lead-in {lead_in:2}: changes by {change(single[-2], joined):.2f}, "
            f"and is {change(single[-1], joined):.2f} from the single run"
        )


def report_settling(server: Server, still: Codes) -> None:
    print("one noisy frame, repeated: codes from the first result to the sixteenth")
    for warmup in (0, 1, 2, 4, 8):
        results = server.render(np.repeat(still[None], 16, 0), "--warmup", warmup)
        print(f"  warm-up {warmup}: {change(results[0], results[-1]):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--model", default="builtin")
    given = parser.parse_args()
    server, clip = Server(given.build, given.model), Footage(CLIPS[0], 320, 180, JOIN + 1).rgb()
    report_seams(server, "a still under fresh noise", with_noise(np.repeat(clip[:1], len(clip), 0)))
    report_seams(server, "the noisy clip", with_noise(clip))
    report_settling(server, with_noise(clip[0]))


if __name__ == "__main__":
    main()
