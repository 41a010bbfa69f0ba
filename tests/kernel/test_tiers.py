"""The process tier is our reading of the kernel. Here the kernel itself checks that reading."""

import pytest

from kernel.guest import PROGRAMS, Guest
from support.launch import PROVIDERS, Provider, simulated, succeed


@pytest.mark.parametrize("provider", PROVIDERS, ids=str)
def test_both_tiers_give_the_same_answers(guest: Guest, provider: Provider) -> None:
    probe = ["env", "MLXV_LOG=off", *provider.prefix, PROGRAMS / "probe-kernel", provider.name]
    imitated = succeed(simulated(probe)).stdout.splitlines()
    real = guest.succeed(probe).splitlines()

    assert len(imitated) == len(real) > 1000
    assert {"accepted", "EINVAL", "EFAULT"} <= {line.rpartition(" ")[2] for line in real}
    differences = [
        f"{theirs}, but the process tier: {ours.rpartition(' ')[2]}"
        for theirs, ours in zip(real, imitated)
        if theirs != ours
    ]
    assert not differences, "\n".join(differences)
