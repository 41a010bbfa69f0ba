"""Reads the barriers out of each processor's machine code, as no emulator can show one missing."""

import platform
import re
from collections import defaultdict

import pytest

from cpus.cross import AARCH64, I686, PPC64LE, Processor
from cpus.machine_code import Instruction, code_for, code_of_this_build

FENCE = re.compile(r"[lsm]fence|d[ms]b |isb|(hw|lw|i)?sync|eieio")
AFTER_CQ_STORES = "order_cq_stores_before_dbrec"
CQ_RING_WRITERS = {"cq_expand", "cq_use_ring"}  # a purge and a resize end with the second
DOORBELL_STORES = {"mmio_write64", "mmio_write_wqebb"}
DOORBELL_FENCES = {"order_dbrec_before_doorbell", "flush_doorbell"}

# Written out from the adapter's rules, not taken from barrier.h. objdump calls sync "hwsync".
BARRIERS = {
    #                                x86     aarch64      ppc64le
    "order_wqes_before_dbrec":      (None, "dmb oshst", "hwsync"),
    "order_dbrec_before_doorbell":  ("sfence", "dsb st", "hwsync"),
    "flush_doorbell":                ("sfence", "dsb st", "hwsync"),
    "order_owner_before_cqe":        (None, "dmb oshld", "lwsync"),
    "order_cqes_before_dbrec":      (None, "dmb oshld", "lwsync"),
    "order_cq_stores_before_dbrec": (None, "dmb oshst", "hwsync"),
}  # fmt: skip
COLUMNS = {"x86_64": 0, "i686": 0, "aarch64": 1, "ppc64le": 2}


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

    if BARRIERS[AFTER_CQ_STORES][column]:
        fenced = {name for at in code if at.functions[0] == AFTER_CQ_STORES for name in at.functions}
        assert CQ_RING_WRITERS <= fenced

    ringers = {
        holder: parts
        for holder, parts in inlined_into.items()
        if parts & DOORBELL_STORES
    }
    assert len(ringers) >= 3  # ibv_post_send, ibv_wr_complete and arming a CQ, at the least
    assert [holder for holder, parts in ringers.items() if not DOORBELL_FENCES <= parts] == []


def test_this_build() -> None:
    check(code_of_this_build(), COLUMNS[platform.machine()])


@pytest.mark.parametrize("processor", [AARCH64, PPC64LE, I686], ids=str)
def test_cross_build(processor: Processor) -> None:
    check(code_for(processor), COLUMNS[processor.name])
