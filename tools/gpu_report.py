"""Counts what the fast GPU kernels compile to, with no GPU, and fails if any spills registers.

NVIDIA's figures come from the build's fatbins. AMD's come from RADV, which tools/fetch-radv unpacks."""

import argparse
import os
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from waves import print_waves


@dataclass(frozen=True)
class Kernel:
    target: str
    name: str  # with its set, as in window32_half
    instructions: int
    registers: int
    spilled: int  # registers' worth of each thread's private memory, whether spills or arrays fill it


def cubins(fatbin: bytes) -> Iterator[tuple[int, bytes]]:
    """Each machine code's architecture and ELF file. The other entries are PTX."""
    (at,) = struct.unpack_from("<H", fatbin, 6)
    while at < len(fatbin):
        kind, header, size, architecture = struct.unpack_from("<H2xIQ12xI", fatbin, at)
        if kind == 2:
            yield architecture, fatbin[at + header : at + header + size]
        at += header + size


def instruction_counts(elf: bytes) -> dict[str, int]:
    """Each kernel has a section of 16-byte instructions, which ends in a few of padding."""
    if not elf.startswith(b"\x7fELF"):
        sys.exit("a fatbin is compressed; build with NVCCFLAGS=--no-compress")
    table, size, count, names = struct.unpack_from("<Q10xHHH", elf, 40)
    sections = [struct.unpack_from("<I20xQQ", elf, table + i * size) for i in range(count)]
    strings = elf[sections[names][1] :]
    sizes = {strings[name : strings.index(0, name)].decode(): length for name, _, length in sections}
    return {
        name[len(".text.") :]: length // 16 for name, length in sizes.items() if name.startswith(".text.")
    }


def cuda_kernels(report: Path) -> Iterator[Kernel]:
    counts = {
        arch: instruction_counts(elf) for arch, elf in cubins(report.with_suffix(".fatbin").read_bytes())
    }
    entry = r"entry function '(\w+)' for '(sm_(\d+)\w*)'.*?(\d+) bytes stack frame.*?Used (\d+) registers"
    for name, target, arch, stack, registers in re.findall(entry, report.read_text(), re.DOTALL):
        yield Kernel(target, name, counts[int(arch)][name], int(registers), int(stack) // 4)


@dataclass(frozen=True)
class Radeon:
    chip: str
    kernels: str
    layout: list[str]
    suite: str  # whose Mesa: Debian 13's own stays at 25.0, which has no matrices for RDNA 4


RADEONS = [
    Radeon("navi21", "plain", [], "trixie"),
    Radeon("navi31", "half", ["rdna3"], "trixie"),
    Radeon("gfx1201", "half", ["rdna4"], "trixie-backports"),
    Radeon("gfx1201", "fp8", ["rdna4"], "trixie-backports"),
]


def parse_radv(radeon: Radeon, log: str) -> list[Kernel]:
    kernels = []
    for name, text in re.findall(r"^kernel (\w+)$(.*?)(?=^kernel |\Z)", log, re.DOTALL | re.MULTILINE):
        figures = {key: int(value) for key, value in re.findall(r"^([\w ]+): (\d+)$", text, re.MULTILINE)}
        spilled = figures["Spilled VGPRs"] or figures["Scratch size"] // (4 * 32)
        name = f"{name}_{radeon.kernels}"
        kernels.append(Kernel(radeon.chip, name, figures["Instructions"], figures["VGPRs"], spilled))
    return kernels


def radv_kernels(build: Path, radeon: Radeon) -> list[Kernel]:
    """The driver needs the C library that it was built for, so that one's loader starts the program."""
    (loader,) = (build / "radv/libraries/usr/lib").glob("*/ld-linux*")
    (shim,) = (build / "radv" / radeon.suite).glob("usr/lib/*/libamdgpu_noop_drm_shim.so")
    (driver,) = (build / "radv" / radeon.suite).glob("usr/share/vulkan/icd.d/radeon*.json")
    start = [str(loader), "--library-path", f"{shim.parent}:{loader.parent}", "--preload", str(shim)]
    result = subprocess.run(
        [*start, str(build / "radv-compile"), radeon.kernels, *radeon.layout],
        env={
            "AMDGPU_GPU_ID": radeon.chip,
            "VK_DRIVER_FILES": str(driver),
            "RADV_DEBUG": "shaderstats,nocache",
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    kernels = [] if result.returncode else parse_radv(radeon, result.stdout)
    if not kernels:
        sys.exit(f"RADV compiled no {radeon.kernels} kernels for {radeon.chip}:\n{result.stdout[-1000:]}")
    return kernels


def print_table(kernels: list[Kernel]) -> None:
    """As Markdown, for docs/performance.md. A cell is instructions / registers."""
    cells: dict[str, dict[str, str]] = {}
    for kernel in kernels:
        name, kernel_set = kernel.name.rsplit("_", 1)
        cells.setdefault(name, {})[f"{kernel_set} {kernel.target}"] = (
            f"{kernel.instructions} / {kernel.registers}"
        )
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    print("| Kernel |", " | ".join(columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for name, row in cells.items():
        print(f"| `{name}` |", " | ".join(row.get(column, "") for column in columns), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--cuda", nargs="*", type=Path, default=[], metavar="REPORT", help="ptxas's reports")
    parser.add_argument("--vulkan", nargs="*", default=[], metavar="KERNELS", help="the sets that were built")
    given = parser.parse_args()
    build = given.build.resolve()

    cuda = [kernel for report in given.cuda for kernel in cuda_kernels(report)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        radeons = [radeon for radeon in RADEONS if radeon.kernels in given.vulkan]
        vulkan = [
            kernel for some in pool.map(lambda one: radv_kernels(build, one), radeons) for kernel in some
        ]

    rows = [("target", "kernel", "instructions", "registers", "spilled"), *map(astuple, cuda + vulkan)]
    (build / "gpu-report.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    common = [kernel for kernel in cuda if kernel.name.endswith("_common")]
    for kernels in filter(None, [[kernel for kernel in cuda if kernel not in common], common, vulkan]):
        print_table(kernels)
    if cuda:
        print_waves(build, {(one.target, one.name): one.registers for one in cuda})
    if spills := [f"{one.name} on {one.target}" for one in cuda + vulkan if one.spilled]:
        sys.exit(f"These kernels spill registers: {', '.join(spills)}")


if __name__ == "__main__":
    main()
