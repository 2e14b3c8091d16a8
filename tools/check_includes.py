"""Holds every #include to the table in CONTRIBUTING.md, and refuses cycles among the modules of server/."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PLUGIN = ("clients/lib/nrclient.h",)
CLIENT = ("clients/lib/", "clients/common/", "clients/images/", "media/", "protocol/")

# What a folder may include, besides base/ and itself. The first folder that a file lies in counts.
ALLOWED: dict[str, tuple[str, ...]] = {
    "base/": (),
    "protocol/": (),
    "media/": (),
    "shaders/": (),
    "engine/": ("shaders/",),
    "server/core/": ("engine/engine.h", "protocol/"),
    "server/net/": ("server/core/", "protocol/"),
    "server/": ("media/", "engine/engine.h", "engine/setup.h"),
    "clients/lib/": ("protocol/",),
    "clients/frei0r/": PLUGIN,
    "clients/vapoursynth/": PLUGIN,
    "clients/layer/": (),
    "clients/cli/": (*CLIENT, "clients/layer/messages.h"),
    **{f"clients/{name}/": CLIENT for name in ("common", "video", "farm", "images")},
    "clients/web/": (*CLIENT, "clients/video/"),
    "tools/": ("engine/",),
}
FORBIDDEN = {"server/core/": ("protocol/transport/",)}
SOURCES = {".c", ".h", ".cc", ".cu", ".cuh", ".glsl", ".comp"}
UNCHECKED = ("tests", "examples", "build")


def includes(root: Path) -> Iterator[tuple[str, str]]:
    for top in sorted(root.iterdir()):
        for path in [] if top.name in UNCHECKED or top.name[0] == "." else sorted(top.rglob("*")):
            if path.suffix in SOURCES:
                for name in re.findall(r'^\s*#\s*include "([^"]+)"', path.read_text(), re.M):
                    yield str(path.relative_to(root)), name


def is_allowed(source: str, name: str) -> bool:
    folder = next((folder for folder in ALLOWED if source.startswith(folder)), None)
    return (
        folder is not None
        and name.startswith(("base/", folder, *ALLOWED[folder]))
        and not name.startswith(FORBIDDEN.get(folder, ()))
        and ".." not in name
    )


def faults(root: Path) -> Iterator[str]:
    modules: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for source, name in includes(root):
        if not is_allowed(source, name):
            yield f"{source} may not include {name}; see CONTRIBUTING.md"
        user, used = (path.rsplit(".", 1)[0] for path in (source, name))
        if source.startswith("server/") and user != used:
            modules.add(user, used)
    try:
        modules.prepare()
    except graphlib.CycleError as error:
        yield "these modules include each other: " + " < ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path())) or 0)
