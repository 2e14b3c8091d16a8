"""Measures what nr-client web adds to a 720p render, from a control's move to the painted picture."""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from browser import start_chromium
from compare import CLIP

# Ends once the frame after the first new result has begun, so that the result has been painted.
MOVE = """
const [selector, value, done] = arguments, began = performance.now();
performance.clearResourceTimings();
const observer = new MutationObserver(() => {
  if (!document.querySelector("#after img")) return;
  observer.disconnect();
  requestAnimationFrame(() => requestAnimationFrame(() => {
    const request = performance.getEntriesByType("resource").find((entry) => entry.name.includes("/preview"));
    done([performance.now() - began, request.serverTiming[0].duration]);
  }));
});
observer.observe(document.getElementById("after"), { childList: true });
const input = document.querySelector(selector);
input.value = value;
input.dispatchEvent(new Event("input"));
"""

WAIT = """
const [selector, done] = arguments;
const look = () => (document.querySelector(selector) ? done() : setTimeout(look, 20));
look();
"""

MOVES: dict[str, tuple[str, Callable[[int], float]]] = {
    "a control of the frame": ("#option-intensity", lambda turn: 0.5 + turn / 1000),
    "a control of the stream": ("#option-detail_strength", lambda turn: 0.5 + turn / 1000),
    "a step of the timeline": ("#frame", lambda turn: 1 + turn * 7 % 44),
}


def measure(browser: Any, rounds: int) -> None:
    """Each move starts from a settled picture, so it pays for opening the session again, as a user's does."""
    for name, (selector, value) in MOVES.items():
        times = []
        for turn in range(rounds):
            browser.execute_async_script(WAIT, "#stage[data-state=settled]")
            times.append(browser.execute_async_script(MOVE, selector, value(turn)))
        added = [total - render for total, render in times]
        print(
            f"page, {name}: adds {statistics.median(added):.0f} ms ({min(added):.0f} to {max(added):.0f}) "
            f"to a 720p render of {statistics.median(render for _, render in times):.0f} ms"
        )
    print("The target is at most 100 ms added to a render; a step of the timeline also decodes the video.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    given, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        clip = f"{folder}/clip.mp4"
        subprocess.run(["ffmpeg", "-v", "error", "-i", str(CLIP), "-s", "1280x720", clip], check=True)
        command = [str(given.build / "nr-client"), "web", "--no-browser", "--listen", "127.0.0.1:0"]
        command += ["--folder", folder, *(options or ["--model", "builtin"])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as web:
            try:
                with start_chromium(1680, 1050) as browser:
                    browser.set_script_timeout(600)
                    browser.get(next(iter(web.stdout or [])).strip())
                    browser.execute_async_script(WAIT, "#welcome:not([hidden])")
                    browser.find_element("id", "file-input").send_keys(clip)
                    measure(browser, given.rounds)
            finally:
                web.terminate()


if __name__ == "__main__":
    main()
