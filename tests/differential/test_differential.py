"""Makes the same random calls on stock and on ours, and finds nothing but listed differences."""

import functools
from pathlib import Path

import pytest

from differential.comparer import Run, compare
from differential.differences import DIFFERENCES, Difference
from differential.scenarios import DATA_PATH, LONG, OTHERS, Scenario
from support.launch import OURS, STOCK

# With the flag by which the kernel shows that the processor has the last of its instructions.
INSTRUCTION_SETS = {"baseline": "", "avx2": "avx2"}
BEST = ""


@functools.lru_cache(maxsize=1)
def oracle(scenario: Scenario) -> Run:
    run = scenario.record(STOCK)
    assert not scenario.missing_from(run), "the workload does not cover what it claims"
    return run


@functools.cache
def differences_in(scenario: Scenario, isa: str) -> set[Difference]:
    return compare(oracle(scenario), scenario.record(OURS, isa))


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
@pytest.mark.parametrize("scenario", DATA_PATH, ids=str)
def test_each_data_path_matches_stock(scenario: Scenario, isa: str) -> None:
    if INSTRUCTION_SETS[isa] not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this processor cannot run the {isa} data path")
    differences_in(scenario, isa)


@pytest.mark.parametrize("scenario", OTHERS, ids=str)
def test_matches_stock(scenario: Scenario) -> None:
    differences_in(scenario, BEST)


@pytest.mark.long
@pytest.mark.parametrize("scenario", LONG, ids=str)
def test_matches_stock_at_length(scenario: Scenario) -> None:
    differences_in(scenario, BEST)


def test_every_listed_difference_occurs() -> None:
    occurred = set().union(*(differences_in(scenario, BEST) for scenario in OTHERS))
    assert [difference for difference in DIFFERENCES if difference not in occurred] == []
