"""nr-masks, which nr-client starts."""

import argparse
import contextlib
import logging
import os
import signal
import sys
from pathlib import Path

from . import weights
from .errors import MaskError

_PROTOCOL = 1


def _serve(given: argparse.Namespace) -> None:
    # nr-client ends this by leaving. The runtimes' own chatter goes nowhere.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(ConnectionError, EOFError), open(os.dup(1), "wb") as answers:
        sys.stderr = os.fdopen(os.dup(2), "w", 1, errors="backslashreplace")
        logging.basicConfig(format="nr-client: %(message)s")
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        try:
            if given.protocol != _PROTOCOL:
                raise MaskError("nr-masks and nr-client are of different versions; run make masks again")
            from .finder import Finder
            from .serve import serve

            serve(Finder(given.kind, given.model, given.classes), sys.stdin.buffer, answers)
        except MaskError as error:
            answers.write(os.fsencode(f"error {' '.join(str(error).split())}\n"))


def main() -> None:
    # Threads would only spin, for matrices as small as these.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    parser = argparse.ArgumentParser("nr-masks", description="Finds masks for nr-client's --mask-from.")
    commands = parser.add_subparsers(dest="command", required=True)
    fetch = commands.add_parser("fetch", help="download the default models now, for use with no network")
    fetch.add_argument("folder", type=Path, nargs="?", help="default: the user's cache")
    serving = commands.add_parser("serve", help="answer nr-client on stdin and stdout")
    serving.add_argument("protocol", type=int)
    serving.add_argument("kind")
    serving.add_argument("--model")
    serving.add_argument("--classes")
    given = parser.parse_args()
    if given.command == "serve":
        return _serve(given)
    try:
        weights.fetch(given.folder) if given.folder else weights.load()
    except MaskError as error:
        sys.exit(f"nr-masks: {error}")
