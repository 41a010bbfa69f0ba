"""Under a libibverbs that we do not know, or on too old a machine, stock takes the devices."""

from pathlib import Path

import pytest

from releases.library import disguised, prove_declined, system_library, under
from support.launch import BUILD, OURS, PLUGIN, Provider, simulated, succeed

UNKNOWN = "is not a release that this version of mlxv knows"


@pytest.mark.parametrize("provider", [OURS, PLUGIN], ids=str)
@pytest.mark.parametrize(
    "version, reason",
    [
        ("1.18.99.0", UNKNOWN),
        ("1.14.38.0", UNKNOWN),
        ("1.15.44.0", UNKNOWN),  # with a public verb more
        ("1.14.58.0", UNKNOWN),  # with the wrong private ABI
        ("1.vendor", UNKNOWN),
        ("1.14.43.0", "has a QP unlike that of its release"),
        ("1.14.45.0", "has a QP unlike that of its release"),
    ],
)
def test_declines_release_44_under_another_name(
    tmp_path: Path, provider: Provider, version: str, reason: str
) -> None:
    prove_declined(disguised(system_library(), version, tmp_path), reason, provider, "ibv_devinfo")


def test_says_nothing_to_a_program_without_verbs(tmp_path: Path) -> None:
    library = disguised(system_library(), "1.18.99.0", tmp_path)
    assert succeed(under(library, OURS.command("/bin/true"))).stderr == ""


@pytest.mark.parametrize("provider", [OURS, PLUGIN], ids=str)
@pytest.mark.parametrize(
    "part, reason",
    [
        ("kernel", "the kernel lacks mlx5's UAR object (Linux 5.7)"),
        ("adapter", "it is a Connect-IB"),
    ],
)
def test_declines_an_old_machine(provider: Provider, part: str, reason: str) -> None:
    disguise = BUILD / "tests/releases/libold-machine.so"
    preloading = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', str(disguise)]
    command = provider.command("ibv_devinfo", "-d", "mlx5_0")
    result = succeed(simulated([*preloading, *command]), {"OLD_MACHINE": part})
    assert "PORT_ACTIVE" in result.stdout
    assert "opened by mlxv" not in result.stderr
    assert f"to other providers: {reason}\n" in result.stderr
