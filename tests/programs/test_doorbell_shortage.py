"""Where the adapter has no BlueFlame page to give, traffic goes by plain doorbells."""

from pathlib import Path

import pytest

from programs.test_programs import ITERATIONS, PINGPONG_DEPTH, pair
from support.launch import OURS, run, simulated, succeed

PINGPONG = pair(["ibv_rc_pingpong", "-s", "32", "-n", str(ITERATIONS), "-r", str(PINGPONG_DEPTH)])
NO_PAGE_LEFT = "has no doorbell page (UAR) left; lower MLX5_TOTAL_UUARS"
# Each side gets the uncached page for its CQ, then asks for a page of its own and for one to share.
NO_WRITE_COMBINING = [f"--inject=command={n},name=UAR_ALLOC,error=EOPNOTSUPP" for n in (2, 3, 5, 6)]


@pytest.mark.parametrize("faults, complaints", [(["--inject=uars=1"], 2), (NO_WRITE_COMBINING, 0)])
def test_falls_back_to_the_uncached_page(tmp_path: Path, faults: list[str], complaints: int) -> None:
    trace = tmp_path / "trace"
    result = succeed(simulated(OURS.command(*PINGPONG), *faults, "--trace", trace))
    OURS.prove(result.stderr)
    assert f"{ITERATIONS} iters in" in result.stdout
    assert result.stderr.count(NO_PAGE_LEFT) == complaints
    assert "rung=doorbell" in trace.read_text()
    assert "rung=blueflame" not in trace.read_text()


def test_no_page_at_all_is_explained() -> None:
    result = run(simulated([*OURS.prefix, "ibv_rc_pingpong", "-p", "0"], "--inject", "uars=0"))
    assert result.returncode == 1
    assert result.stderr.count(NO_PAGE_LEFT) == 1
