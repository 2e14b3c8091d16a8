"""In a checkout, builds libnrclient and nr-server into the package. Elsewhere the system's are used."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CARRIED = ["libnrclient.so.1", "nr-server"]
IN_CHECKOUT = (ROOT / "clients/lib/nrclient.h").exists()


def build_into(package: Path) -> None:
    """Only the GPU kernels, which no flag changes, are shared with the checkout's own build."""
    with tempfile.TemporaryDirectory() as build:
        settings = [f"BUILD={build}", "COMMON=build", "CFLAGS=-O2", "LDFLAGS=-s"]
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        if subprocess.run(["make", "-s", jobs, "-C", ROOT, *settings, "python-parts"]).returncode:
            sys.exit(
                "nr-server could not be built. It needs a C compiler, and the headers of cJSON, libuv, "
                "OpenSSL, libsystemd and zstd. On Debian and Ubuntu:\n"
                "  apt install gcc make libcjson-dev libuv1-dev libssl-dev libsystemd-dev libzstd-dev"
            )
        for name in CARRIED:
            shutil.copy(f"{build}/{name}", package)


class BuildWithServer(build_py):
    def run(self) -> None:
        super().run()
        if IN_CHECKOUT:
            build_into((HERE if self.editable_mode else Path(self.build_lib)) / "nrclient")


class ForThisPlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return IN_CHECKOUT


setup(
    name="nrclient",
    version="0.2.0",
    description="Renders NumPy arrays and PIL images through nr-server",
    python_requires=">=3.10",
    install_requires=["numpy>=1.22"],
    extras_require={"masks": (HERE / "nr_masks/requirements.txt").read_text().split()},
    entry_points={"console_scripts": ["nr-masks = nr_masks.command:main"]},
    license="MIT",
    classifiers=["Operating System :: POSIX :: Linux", "Typing :: Typed"],
    packages=["nrclient", "nr_masks"],
    package_dir={"": os.path.relpath(HERE)},
    package_data={"nrclient": ["py.typed"], "nr_masks": ["py.typed", "requirements.txt"]},
    cmdclass={"build_py": BuildWithServer},
    distclass=ForThisPlatform,
)
