"""The set-up script, against stand-ins for the package tools."""

import shutil

import pytest
from programs import ROOT, run


@pytest.fixture
def set_up(tmp_path):
    def with_tools(status=0, **tools):
        for name in ["grep", "env"]:
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, script in tools.items():
            path = tmp_path / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)
        result = run(ROOT / "tools/setup", "demo", env={"PATH": str(tmp_path)}, status=status)
        return result.stdout.decode().splitlines(), result.log

    return with_tools


APT = {"apt_get": 'echo apt-get "$@"', "dpkg_query": '[ "$4" = ffmpeg ] || echo installed'}


def test_root_installs_only_what_is_missing_and_says_so(set_up):
    calls, log = set_up(id="echo 0", **APT)
    assert (
        calls[-1].endswith("--no-install-recommends ffmpeg") and "Installing missing packages: ffmpeg" in log
    )


def test_others_go_through_sudo(set_up):
    calls, _ = set_up(id="echo 1000", sudo='echo sudo "$@"', **APT)
    assert len(calls) == 2 and all(call.startswith("sudo ") for call in calls)


def test_without_sudo_it_says_what_to_run(set_up):
    calls, log = set_up(status=1, id="echo 1000", **APT)
    assert not calls and "apt-get install ffmpeg" in log


def test_nothing_happens_when_nothing_is_missing(set_up):
    assert set_up(id="echo 0", **{**APT, "dpkg_query": "echo installed"}) == ([], "")


def test_other_systems_get_a_list(set_up):
    calls, log = set_up()
    assert not calls and "libcjson-dev" in log and "ffmpeg" in log


def test_plain_make_installs_nothing(tmp_path):
    plan = run("make", "-n", f"BUILD={tmp_path}", cwd=ROOT).stdout.decode()
    assert "nr-server" in plan and "tools/setup" not in plan and "apt-get" not in plan
