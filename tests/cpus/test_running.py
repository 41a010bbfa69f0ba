"""Runs cross builds: 64-bit ones wholly under qemu-user, and a 32-bit one on the native model."""

import pytest

from cpus.cross import AARCH64, I686, S390X, Processor, build
from support.launch import LONG_HANG_SECONDS, OURS, Command, simulated, succeed
from support.verbs import verbs_tests

KIB = 1024


def preloads(processor: Processor) -> str:
    """mlxsim and `mlxv run` would set these, but neither can start a foreign program."""
    libraries = ("libexec/mlxsim/libmlxsim-preload.so", "lib/mlxv/libmlx5.so.1")
    return ":".join(str(processor.tree / library) for library in libraries)


def prove_passes(command: Command) -> str:
    result = succeed(command, {"MLXV_LOG": "verbose"}, LONG_HANG_SECONDS)
    OURS.prove(result.stderr)
    return result.stdout


@pytest.mark.parametrize("link", ["ib", "roce"])
@pytest.mark.parametrize(
    "processor, page_kib", [(AARCH64, 4), (AARCH64, 64), (S390X, 4)], ids=str
)
def test_verbs_tests_under_emulation(processor: Processor, page_kib: int, link: str) -> None:
    build(processor, "mlxsim", "mlxv-stand-in", "verbs-tests", "remote-memory")
    qemu = [*processor.emulator, "-p", str(page_kib * KIB)]
    page_size = succeed([*qemu, processor.root / "usr/bin/getconf", "PAGESIZE"]).stdout
    assert int(page_size) == page_kib * KIB

    shim = processor.tree / "tests/cpus/libremote-memory.so"
    model = [*qemu, "-E", f"LD_PRELOAD={shim}", f"{processor.tree}/bin/mlxsim", "--link", link]
    client = [*qemu, "-E", f"LD_PRELOAD={preloads(processor)}", *verbs_tests(processor.tree, link)]
    prove_passes(["unshare", "--map-root-user", *model, "--", *client])


def as_32_bit_program(command: Command) -> Command:
    build(I686, "mlxsim-preload", "mlxv-stand-in", "verbs-tests", "traffic-1.0")
    loader = [f"{I686.root}/lib/ld-linux.so.2", "--library-path", I686.paths("usr/lib/{}", "lib/{}")]
    return ["env", f"LD_PRELOAD={preloads(I686)}", *loader, *command]


@pytest.mark.parametrize("link", ["ib", "roce"])
def test_verbs_tests_in_32_bits(link: str) -> None:
    prove_passes(simulated(as_32_bit_program(verbs_tests(I686.tree, link)), link=link))


def test_old_program_in_32_bits() -> None:
    program = as_32_bit_program([I686.tree / "tests/releases/traffic-1.0"])
    assert "in a 32-bit program" in prove_passes(simulated(program))
