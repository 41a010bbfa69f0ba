"""Breaks each doorbell rule by hand, and expects the model to name it and fail the run."""

import re

import pytest

from kernel.guest import MODEL_FAILURE, PROGRAMS, Guest, in_guest
from support.launch import run

RING_DOORBELLS = PROGRAMS / "ring-doorbells"
BREACHES = {
    "doorbell_before_record": "the send record is stale",
    "doorbell_for_an_earlier_wqe": "does not end at the record",
    "doorbell_for_an_abandoned_wqe": "names WQE 2, but the send record",
    "doorbell_unlike_the_wqe": "is not the first 8 bytes of WQE",
    "doorbell_in_bytes": "is not whole words",
    "doorbell_high_half_first": "is not the start of a doorbell",
    "doorbell_inside_a_split_one": "came between the halves",
    "doorbell_on_another_register": "moved from register",
    "copy_out_of_order": "is not in ascending order",
    "copy_without_padding": "stopped short of its whole blocks",
    "copy_too_long": "runs past its last block",
    "copy_unlike_the_ring": "differs from the ring's",
    "copy_to_the_same_half": "went to the same half",
    "arm_before_record": "but the record",
    "arm_out_of_sequence": "was armed with sequence number 1, not 0",
}


def expect_only_fault(output: str, scenario: str) -> None:
    faults = re.findall(r"^mlxsim: mlx5_0: fault: (.*)$", output, re.MULTILINE)
    assert len(faults) == 1 and BREACHES[scenario] in faults[0], f"{scenario}:\n{output}"


def test_correct_doorbells_pass(guest: Guest) -> None:
    guest.succeed([RING_DOORBELLS, "correct"])


def test_all_breaches_in_one_boot() -> None:
    guest = Guest()
    outcomes = {scenario: guest.run([RING_DOORBELLS, scenario]) for scenario in BREACHES}
    assert guest.stop().status == MODEL_FAILURE
    for scenario, outcome in outcomes.items():
        assert outcome.status == 0, outcome.output
        expect_only_fault(outcome.output, scenario)


@pytest.mark.parametrize("scenario", BREACHES)
def test_a_breach_alone_fails_the_run(scenario: str) -> None:
    result = run(in_guest([RING_DOORBELLS, scenario]))
    expect_only_fault(result.stderr, scenario)
    assert result.returncode == MODEL_FAILURE
