"""Reads the barriers out of each processor's machine code, as no emulator can show one missing."""

import platform
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from cpus.cross import AARCH64, I686, PPC64LE, Processor, build
from support.launch import BUILD, succeed

LIBRARY = "lib/mlxv/libmlx5.so.1"
FENCE = re.compile(r"[lsm]fence|d[ms]b |isb|(hw|lw|i)?sync|eieio")
DOORBELL_STORES = {"mmio_write64", "mmio_write_block"}
DOORBELL_FENCES = {"order_record_before_doorbell", "flush_doorbell"}

# Written out from the adapter's rules, not taken from barrier.h. objdump calls sync "hwsync".
BARRIERS = {
    #                               x86     aarch64      ppc64le
    "order_wqes_before_record":     (None, "dmb oshst", "hwsync"),
    "order_record_before_doorbell": ("sfence", "dsb st", "hwsync"),
    "flush_doorbell":               ("sfence", "dsb st", "hwsync"),
    "order_owner_before_cqe":       (None, "dmb oshld", "lwsync"),
    "order_cq_stores_before_record": (None, "dmb oshst", "hwsync"),
    "order_cqes_before_record":     (None, "dmb oshld", "lwsync"),
}  # fmt: skip
COLUMNS = {"x86_64": 0, "i686": 0, "aarch64": 1, "ppc64le": 2}


@dataclass(frozen=True)
class Instruction:
    text: str
    functions: list[str]  # from the innermost inlined one to the one that holds it


def disassemble(library: Path, tool_prefix: str, scratch: Path) -> Iterator[Instruction]:
    listing = succeed([f"{tool_prefix}objdump", "-d", "--no-show-raw-insn", library]).stdout
    lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)
    (scratch / "addresses").write_text("\n".join(address for address, _ in lines))
    lookup = [f"{tool_prefix}addr2line", "-afi", f"--exe={library}", f"@{scratch}/addresses"]
    origins = re.split(r"^0x.*\n", succeed(lookup).stdout, flags=re.MULTILINE)[1:]
    for (_, text), origin in zip(lines, origins, strict=True):
        yield Instruction(" ".join(text.split()), origin.splitlines()[::2])


def check(code: list[Instruction], column: int) -> None:
    fences_of = defaultdict(set)
    inlined_into = defaultdict(set)
    for instruction in code:
        innermost, holder = instruction.functions[0], instruction.functions[-1]
        is_fence = FENCE.match(instruction.text)
        if is_fence:
            fences_of[innermost].add(instruction.text)
        if is_fence or innermost in DOORBELL_STORES:
            inlined_into[holder].add(innermost)

    for barrier, row in BARRIERS.items():
        assert fences_of[barrier] == {row[column]} - {None}, barrier
    assert not any("lfence" in fences for fences in fences_of.values())

    ringers = {
        holder: parts
        for holder, parts in inlined_into.items()
        if parts & DOORBELL_STORES
    }
    assert len(ringers) >= 3  # ibv_post_send, ibv_wr_complete and arming a CQ, at the least
    assert [holder for holder, parts in ringers.items() if not DOORBELL_FENCES <= parts] == []


def test_this_build(tmp_path: Path) -> None:
    check(list(disassemble(BUILD / LIBRARY, "", tmp_path)), COLUMNS[platform.machine()])


@pytest.mark.parametrize("processor", [AARCH64, PPC64LE, I686], ids=str)
def test_cross_build(tmp_path: Path, processor: Processor) -> None:
    build(processor, "mlxv", "mlxv-plugin", "mlxv-standby")
    code = disassemble(processor.tree / LIBRARY, processor.tool(""), tmp_path)
    check(list(code), COLUMNS[processor.name])
