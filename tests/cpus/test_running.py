"""Runs cross builds: 64-bit ones wholly under qemu-user, and a 32-bit one on the native model."""

import warnings

import pytest

from cpus.cross import AARCH64, I686, S390X, Processor, build
from support.launch import BUILD, LONG_HANG_SECONDS, OURS, Command, simulated, succeed
from support.verbs import verbs_tests

KIB = 1024

# The tests that need more of Linux than qemu-user gives. The 32-bit build runs them too.
BEYOND_QEMU = {
    "exhaustion/a_ring_beyond_the_address_space": "QEMU ignores RLIMIT_AS",
    "fork/every_ring_is_shielded": "QEMU ignores MADV_DONTFORK",
    "handover/a_qp_passes_on_after_membarrier_is_forbidden": "QEMU has no seccomp",
    "paging/a_page_that_is_gone_fails_the_request": "/proc/PID/mem reads even PROT_NONE pages",
}
BEYOND_32_BITS = {
    "import/an_imported_pd_and_region_carry_traffic": "libibverbs takes the 64-bit length in a "
    "size_t, which the kernel refuses, for stock too",
}


def within_reach(command: Command, beyond: dict[str, str]) -> list[str]:
    cases = succeed([*command, "--list"]).stdout.splitlines()
    tests = {"/".join(case.split("/")[:2]) for case in cases if not case.startswith("[")}
    for test in sorted(tests & beyond.keys()):
        warnings.warn(f"{test} is left out: {beyond[test]}")
    return sorted(tests - beyond.keys())


def client_environment(processor: Processor) -> list[str]:
    """mlxsim and `mlxv run` would set these, but neither can start a foreign program.

    With large pages, QEMU 7.2 refuses the loader's copy of a full path, hence the bare names.
    """
    ours = (f"{processor.tree}/libexec/mlxsim", f"{processor.tree}/lib/mlxv")
    shims = f"{processor.tree}/tests/cpus"
    folders = ":".join((*ours, shims, processor.paths("usr/lib/{}", "lib/{}")))
    shim = "libs390-mmio.so:" if processor is S390X else ""
    return [f"LD_LIBRARY_PATH={folders}", f"LD_PRELOAD={shim}libmlxsim-preload.so:libmlx5.so.1"]


@pytest.mark.parametrize("link", ["ib", "roce"])
@pytest.mark.parametrize(
    "processor, page_kib", [(AARCH64, 4), (AARCH64, 64), (S390X, 4)], ids=str
)
def test_verbs_tests_under_emulation(processor: Processor, page_kib: int, link: str) -> None:
    build(processor, "mlxsim", "mlxv-stand-in", "verbs-tests", "remote-memory", "s390-mmio")
    qemu = [*processor.emulator, "-p", str(page_kib * KIB)]
    page_size = succeed([*qemu, processor.root / "usr/bin/getconf", "PAGESIZE"]).stdout
    assert int(page_size) == page_kib * KIB

    shim = processor.tree / "tests/cpus/libremote-memory.so"
    model = [*qemu, "-E", f"LD_PRELOAD={shim}", f"{processor.tree}/bin/mlxsim", "--link", link]
    settings = ",".join(client_environment(processor))
    client = [*qemu, "-E", settings, *map(str, verbs_tests(processor.tree, link))]
    tests = within_reach(client, BEYOND_QEMU)
    launch = ["unshare", "--map-root-user", *model, "--", *client, *tests]
    succeed(launch, seconds=LONG_HANG_SECONDS)


@pytest.mark.parametrize("cpu, runs_avx2", [("max", True), ("max,-bmi2", False)])
def test_a_variant_is_named_for_what_ran(cpu: str, runs_avx2: bool) -> None:
    client = [*OURS.prefix, "qemu-x86_64", "-cpu", cpu, *verbs_tests(BUILD, "ib"), "sges"]
    printed = succeed(simulated(client)).stdout.splitlines()
    assert any("OK" in line and line.endswith("/avx2") for line in printed) == runs_avx2
    assert any("LEFT OUT" in line for line in printed) != runs_avx2


def as_32_bit_program(command: Command) -> Command:
    build(I686, "mlxsim-preload", "mlxv-stand-in", "verbs-tests", "traffic-1.0")
    return ["env", *client_environment(I686), I686.root / "lib/ld-linux.so.2", *command]


@pytest.mark.parametrize("link", ["ib", "roce"])
def test_verbs_tests_in_32_bits(link: str) -> None:
    client = as_32_bit_program(verbs_tests(I686.tree, link))
    tests = within_reach(client, BEYOND_32_BITS)
    succeed(simulated([*client, *tests], link=link), seconds=LONG_HANG_SECONDS)


def test_old_program_in_32_bits() -> None:
    program = as_32_bit_program([I686.tree / "tests/releases/traffic-1.0"])
    result = succeed(simulated(program), {"MLXV_LOG": "verbose"})
    OURS.prove(result.stderr)
    assert "in a 32-bit program" in result.stdout
