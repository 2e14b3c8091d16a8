"""The project's own guards: the rules for includes, and CI's refusal of skips."""

import os
import re
import shutil
import sys

import pytest
from check_includes import faults
from programs import BUILD, ROOT, run

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"engine/a.c": "shaders/b.h", "server/net/a.c": "protocol/transport/b.h"}, None),
        ({"media/a.c": "protocol/b.h"}, "media/a.c may not include protocol/b.h"),
        ({"server/core/a.c": "protocol/transport/b.h"}, "may not include"),
        ({"server/core/a.c": "server/daemon.h"}, "may not include"),
        ({"clients/video/a.c": "clients/cli/b.h"}, "may not include"),
        ({"clients/frei0r/a.c": "clients/lib/session.h"}, "may not include"),
        ({"elsewhere/a.c": "base/b.h"}, "may not include"),
        ({"server/a.c": "server/b.h", "server/b.h": "server/c.h", "server/c.c": "server/a.h"}, "each other"),
    ],
)
def test_the_rules_for_includes(tmp_path, files, words):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    found = list(faults(tmp_path))
    assert [words in fault for fault in found] == [True] * bool(words)


def test_ci_fails_on_any_skip_but_that_for_gpu_hardware(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_skips.py").write_text(
        "import pytest\n"
        "def test_hardware(): pytest.skip('this needs GPU hardware')\n"
        "@pytest.mark.skipif(True, reason='this build has no CUDA')\n"
        "def test_toolkit(): pass\n"
    )
    for refuses, status, count in [("", 0, "0 failed, 2 skipped"), ("1", 1, "1 failed, 1 skipped")]:
        environment = {**os.environ, "NR_SKIPS_FAIL": refuses}
        result = run(sys.executable, "-m", "pytest", cwd=tmp_path, env=environment, status=status)
        assert result.stdout.decode().splitlines()[-1] == f"0 passed, {count}"


def test_the_package_and_the_changelog_have_the_programs_version():
    version = run(BUILD / "nr-server", "--version").stdout.decode().split()[1]
    assert f'version="{version}"' in (ROOT / "clients/python/setup.py").read_text()
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version
