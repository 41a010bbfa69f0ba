"""UCX writes its own commands, WQEs and doorbells, so it checks the model independently."""

import re
from pathlib import Path

import pytest

from kernel.guest import in_guest
from support.launch import TESTS, Command, succeed


@pytest.mark.parametrize("devx", ["y", "n"])
@pytest.mark.parametrize("operation", ["am_lat", "get -D zcopy -s 4096", "fadd -s 8"])
def test_ucx_on_stock(tmp_path: Path, devx: str, operation: str) -> None:
    common = ["ucx_perftest", "-p", "@PORT@", "-x", "rc_mlx5", "-d"]
    client = [*common, "mlx5_0:1", "-n", "100", "-w", "1", "-t", *operation.split(), "127.0.0.1"]
    pair: Command = [TESTS / "programs/pair", *common, "mlx5_1:1", "::", *client]
    trace = tmp_path / "trace"

    result = succeed(in_guest(pair, "--trace", str(trace)), {"UCX_IB_MLX5_DEVX": devx})
    assert re.search(r"^Final: +100 ", result.stdout, re.MULTILINE), result.stdout
    assert ("command=CREATE_UMEM" in trace.read_text()) == (devx == "y")
