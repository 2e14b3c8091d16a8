"""Stand-ins for GPUs, and what they need in a program's environment."""

import os
from dataclasses import dataclass, field

import pytest
from programs import BUILD

SIMULATOR = BUILD / "cuda-sim"
needs_cuda = pytest.mark.skipif(not (SIMULATOR / "libcuda.so.1").exists(), reason="this build has no CUDA")


def simulating(gpus, **settings):
    """The variables for simulated chips of these capabilities. docs/gpu.md lists the settings."""
    named = {f"NR_SIM_{name.upper()}": str(value) for name, value in {"gpus": gpus, **settings}.items()}
    return {**os.environ, "LD_LIBRARY_PATH": str(SIMULATOR), **named}


def events(log):
    """The simulator's log, as (event, amount)."""
    return [(event, int(amount)) for event, amount in map(str.split, log.read_text().splitlines())]


@dataclass
class Gpu:
    backend: str
    kernels: str
    env: dict = field(repr=False)

    @property
    def arguments(self):
        choice = ["--precision", "exact"] if self.kernels == "exact" else ["--kernels", self.kernels]
        return ["--backend", self.backend, *choice]


def cuda(kernels, capability):
    gpu = Gpu("cuda", kernels, simulating(capability))
    return pytest.param(gpu, id=f"cuda-{kernels}-{capability}", marks=needs_cuda)


# Every variant of the source, and then one of each set of kernels for the slower tests.
ALL_EXACT = [cuda("exact", 75), cuda("exact", 120)]
ALL_FAST = [cuda("half", 75), cuda("half", 86), cuda("half", 90), cuda("fp8", 89), cuda("fp8", 120)]
EXACT = [cuda("exact", 90)]
FAST = [cuda("half", 90), cuda("fp8", 120)]
EACH_BACKEND = [cuda("fp8", 120)]
