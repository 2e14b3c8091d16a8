"""Builds libnrclient into the package when this lies in a checkout. Elsewhere the system's is used."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent.parent.parent
LIBRARY = "libnrclient.so.1"
IN_CHECKOUT = (ROOT / "clients/lib/nrclient.h").exists()


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        if IN_CHECKOUT:
            with tempfile.TemporaryDirectory() as build:
                settings = [f"BUILD={build}", "CFLAGS=-O2", "NVCC=", "GLSLANG="]
                subprocess.run(["make", "-s", "-C", ROOT, *settings, f"{build}/{LIBRARY}"], check=True)
                shutil.copy(f"{build}/{LIBRARY}", Path(self.build_lib) / "nrclient")


class ForThisPlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return IN_CHECKOUT


setup(cmdclass={"build_py": BuildWithLibrary}, distclass=ForThisPlatform)
