"""Reads the stores to the adapter out of the machine code: only those that stock uses may occur."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from cpus.cross import AARCH64, I686, PPC64LE, S390X, SOURCE, Processor
from cpus.machine_code import Instruction, code_for, code_of_this_build, disassemble
from support.launch import succeed

WRITERS = ("mmio_write32", "mmio_write64", "mmio_write_wqebb")


@dataclass(frozen=True)
class Stores:
    any_store: str
    on_stack: str
    allowed: tuple[str, str, str]  # for each of WRITERS
    per_block: int


X86_STORE = r"(?!nop|data16|cs |prefetch|cmp|test|call|jmp)\S+ .*\)(\{%k\d\})?$"
X86_STORE_32 = r"mov %(e\w\w|r\d+d),"
X86_STORE_64 = r"mov %r([a-z]{2}|\d+),"

# As rdma-core's util/mmio.h compiles. On s390x it calls the kernel, so the call stands for a store.
STOCKS = {
    "x86_64": Stores(X86_STORE, r"\(%rsp", (X86_STORE_32, X86_STORE_64, X86_STORE_64), 8),
    "i686": Stores(X86_STORE, r"\(%esp", (X86_STORE_32, r"movlps %xmm", X86_STORE_32), 16),
    "aarch64": Stores(
        "st", r"\[sp", (r"str w\w+, \[x\d+\]$", r"str x\w+, \[x\d+\]$", r"st4 \{v\S+\.2d\}"), 1
    ),
    "ppc64le": Stores("p?st", r"\(r1\)", ("stw ", "std ", "std "), 8),
    "s390x": Stores("v?st|mv|brasl", r"\(%r15\)", (r"brasl .*<syscall@plt>",) * 3, 1),
}

# Between them they make each kind of store.
SOURCES = ("mlx/provider/send/publish.c", "mlx/provider/completion/cq.c", "mlx/provider/verbs/device_memory.c")
# Whatever lets the compiler use the widest stores that it knows.
WIDEST = {"x86_64": "-march=x86-64-v4", "aarch64": "-march=armv8.4-a+sve", "ppc64le": "-mcpu=power9"}


def check(code: list[Instruction], machine: str) -> None:
    stock = STOCKS[machine]
    for writer, allowed in zip(WRITERS, stock.allowed, strict=True):
        stores = [
            instruction.text
            for instruction in code
            if writer in instruction.functions
            and re.match(stock.any_store, instruction.text)
            and not re.search(stock.on_stack, instruction.text)
        ]
        assert {store for store in stores if not re.match(allowed, store)} == set(), writer
        assert len(stores) >= (stock.per_block if writer == "mmio_write_wqebb" else 1), writer


def check_eager_build(compiler: str, machine: str, scratch: Path, tool_prefix: str = "") -> None:
    library = scratch / "stores.so"
    flags = ("-O3", WIDEST[machine], "-gdwarf-4", "-shared", "-fPIC", "-fno-strict-aliasing")
    # The rest of the provider is missing, and a hidden symbol could not stay undefined.
    macros = ("-D_GNU_SOURCE", "-Dvisibility(how)=")
    inputs = (f"-I{SOURCE}", "-idirafter", "/usr/include", *(f"{SOURCE}/{c}" for c in SOURCES))
    succeed([compiler, *flags, *macros, "-o", library, *inputs])
    check(disassemble(library, tool_prefix), machine)


def test_this_build() -> None:
    check(code_of_this_build(), platform.machine())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_eager_build(tmp_path: Path, compiler: str) -> None:
    check_eager_build(compiler, platform.machine(), tmp_path)


@pytest.mark.parametrize("processor", [AARCH64, PPC64LE, I686, S390X], ids=str)
def test_cross_build(processor: Processor) -> None:
    check(code_for(processor), processor.name)


@pytest.mark.parametrize("processor", [AARCH64, PPC64LE], ids=str)
def test_eager_cross_build(tmp_path: Path, processor: Processor) -> None:
    check_eager_build(processor.tool("gcc"), processor.name, tmp_path, processor.tool(""))
