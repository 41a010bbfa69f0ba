"""A library's instructions, each with the functions of the source that it came from."""

import functools
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cpus.cross import Processor, build
from support.launch import BUILD, succeed

LIBRARY = "lib/mlxv/libmlx5.so.1"


@dataclass(frozen=True)
class Instruction:
    text: str
    functions: list[str]  # from the innermost inlined one to the one that holds it


def disassemble(library: Path, tool_prefix: str = "") -> list[Instruction]:
    listing = succeed([f"{tool_prefix}objdump", "-d", "--no-show-raw-insn", library]).stdout
    lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)
    with tempfile.NamedTemporaryFile("w") as addresses:
        print(*(address for address, _ in lines), file=addresses, flush=True)
        lookup = [f"{tool_prefix}addr2line", "-afi", f"--exe={library}", f"@{addresses.name}"]
        origins = re.split(r"^0x.*\n", succeed(lookup).stdout, flags=re.MULTILINE)[1:]
    return [
        Instruction(" ".join(text.split()), origin.splitlines()[::2])
        for (_, text), origin in zip(lines, origins, strict=True)
    ]


@functools.cache
def code_of_this_build() -> list[Instruction]:
    return disassemble(BUILD / LIBRARY)


@functools.cache
def code_for(processor: Processor) -> list[Instruction]:
    build(processor, "mlxv", "mlxv-plugin", "mlxv-standby")
    return disassemble(processor.tree / LIBRARY, processor.tool(""))
