"""Ends every run with the count that .ci/run adds up, and lets it refuse skips."""

import os

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Otherwise a machine that lacks a toolkit would pass with a whole backend untested."""
    report = (yield).get_result()
    if (
        report.skipped
        and os.environ.get("NR_SKIPS_FAIL")
        and "needs GPU hardware" not in str(report.longrepr)
    ):
        report.outcome = "failed"
        report.longrepr = f"only a test that needs GPU hardware may be skipped here: {report.longrepr}"


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(key, [])) for key in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
