"""The releases of rdma-core that conda-forge has built, each installed once into the build tree."""

import shutil
from pathlib import Path

import pytest

from support.launch import BUILD, LONG_HANG_SECONDS, succeed

# At least one of each row in kernel-abi/library.c that conda-forge has, and both ends of some.
RELEASES = (53, 56, 57, 59, 63, 64, 65)


def prefix_of(release: int) -> Path:
    prefix = BUILD / f"tests/releases/rdma-core-{release}"
    done = prefix / "installed"
    if done.exists():
        return prefix
    if not shutil.which("micromamba"):
        pytest.fail("this test gets rdma-core from conda-forge; put micromamba on PATH", False)
    shutil.rmtree(prefix, ignore_errors=True)
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    succeed([*create, "--prefix", prefix, f"rdma-core={release}"], seconds=LONG_HANG_SECONDS)
    done.touch()
    return prefix
