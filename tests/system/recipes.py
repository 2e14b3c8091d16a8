"""The code blocks of the manual, to be run as they are written."""

import re

from programs import ROOT, run


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)


def recipe(page, language, start):
    (found,) = (block for block in blocks(page, language) if block.startswith(start))
    return found


def follow(script, folder, environment):
    return run("bash", "-euo", "pipefail", "-c", script, cwd=folder, env=environment)
