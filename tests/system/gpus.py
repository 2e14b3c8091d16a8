"""Stand-ins for GPUs, and what they need in a program's environment."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from programs import BUILD, THOROUGH, run, small_video

# The frame_parameters that go up with each frame, and what comes down to say whether it was a cut.
PARAMETER_BYTES = 1184
CUT_FLAG_BYTES = 16

SIMULATOR = BUILD / "cuda-sim"
needs_cuda = pytest.mark.skipif(not (SIMULATOR / "libcuda.so.1").exists(), reason="this build has no CUDA")


def simulating(gpus, **settings):
    """The variables for simulated chips of these capabilities. docs/gpu.md lists the settings."""
    named = {f"NR_SIM_{name.upper()}": str(value) for name, value in {"gpus": gpus, **settings}.items()}
    return {**os.environ, "LD_LIBRARY_PATH": str(SIMULATOR), **named}


WATCHER = BUILD / "vulkan-watcher"
LAVAPIPE = BUILD / "lavapipe" if (BUILD / "lavapipe").exists() else Path("/usr")
needs_vulkan = pytest.mark.skipif(
    not (WATCHER / "libvulkan.so.1").exists(), reason="this build has no Vulkan"
)


def watching(**settings):
    """The variables for lavapipe behind the watcher. docs/gpu.md lists the settings."""
    loaders = [*LAVAPIPE.glob("lib*/libvulkan.so.1"), *LAVAPIPE.glob("lib/*/libvulkan.so.1"), ""]
    drivers = ":".join(map(str, LAVAPIPE.glob("share/vulkan/icd.d/lvp_icd*.json")))
    return {
        **os.environ,
        "LD_LIBRARY_PATH": str(WATCHER),
        # Lavapipe compiles in every process, and huge pages save it a sixth of that time.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        "VK_ICD_FILENAMES": drivers,
        "VK_DRIVER_FILES": drivers,
        "VK_LAYER_PATH": str(LAVAPIPE / "share/vulkan/explicit_layer.d"),
        **{
            f"NR_WATCH_{name.upper()}": str(value)
            for name, value in {"loader": loaders[0], **settings}.items()
        },
    }


def has_matrices():
    if not (WATCHER / "libvulkan.so.1").exists():
        return False
    listed = json.loads(run(BUILD / "nr-model", "devices", "--json", env=watching()).stdout)
    return any("matrix" in device["kernels"] for device in listed)


needs_matrices = pytest.mark.skipif(
    not has_matrices(), reason="this glslang or lavapipe has no cooperative matrices; install micromamba"
)


def on_lavapipe(kernels):
    """Marks for a test of these kernels. Only one worker should spend the minute to compile them."""
    return [
        needs_vulkan if kernels in ("plain", "exact") else needs_matrices,
        pytest.mark.xdist_group(kernels),
    ]


def events(log):
    """A stand-in's log, as (event, amount)."""
    return [(event, int(amount)) for event, amount in map(str.split, log.read_text().splitlines())]


def announcement(build, *arguments, **options):
    """What pipe mode says of a video with no frames."""
    command = [
        build.folder / "nr-server",
        "--stdio",
        "--model",
        build.shallow,
        "--matrix",
        "bt709",
        *arguments,
    ]
    return run(*command, data=small_video(0), **options).log


def held(log, take="allocate", give="free"):
    return sum(amount * ((event == take) - (event == give)) for event, amount in events(log))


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


def vulkan(kernels, **settings):
    name = "-".join(["vulkan", kernels, *(f"{key}{value}" for key, value in settings.items())])
    return pytest.param(Gpu("vulkan", kernels, watching(**settings)), id=name, marks=on_lavapipe(kernels))


# Each set of kernels with fragments, in each lane layout that it has.
CHIPS = [("half", "nvidia"), ("half", "rdna3"), ("half", "rdna4"), ("fp8", "nvidia"), ("fp8", "rdna4")]


# The matrices of AMD and NVIDIA, of Intel, and NVIDIA's smaller ones.
SHAPES = [{"m": 16, "n": 16, "k": 16}, {"m": 8, "n": 16, "k": 16}, {"m": 16, "n": 8, "k": 8}]

# Every variant of the source, and then one of each set of kernels for the slower tests.
FRAGMENTS = [vulkan(kernels, chip=chip, fp8=1) for kernels, chip in CHIPS]
VULKAN_FAST = [vulkan("matrix"), vulkan("plain"), *(FRAGMENTS if THOROUGH else [])]
ALL_EXACT = [cuda("exact", 75), cuda("exact", 120), vulkan("exact")]
ALL_FAST = [
    cuda("half", 75),
    cuda("half", 86),
    cuda("half", 90),
    cuda("wgmma", 90),
    cuda("fp8", 89),
    cuda("fp8", 120),
    *VULKAN_FAST,
]
ALL_FAST += [vulkan("matrix", **shape) for shape in SHAPES] if THOROUGH else FRAGMENTS[:1]
EXACT = [cuda("exact", 90), vulkan("exact")]
FAST = [cuda("wgmma", 90), cuda("half", 90), cuda("fp8", 120), *VULKAN_FAST]
EACH_BACKEND = [cuda("fp8", 120), vulkan("matrix")]

# With those two, every kernel that convolves, and the one set that launches its other kernels in its own way.
OTHER_CONVOLUTIONS = [cuda("half", 75), cuda("wgmma", 90), *EXACT, vulkan("plain")]
OTHER_CONVOLUTIONS += [*FRAGMENTS, *(vulkan("matrix", **shape) for shape in SHAPES)] if THOROUGH else []
