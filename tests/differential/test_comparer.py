"""Shows that the comparer can fail: it is given a real run, and a copy with one thing changed."""

import re
from collections.abc import Callable
from dataclasses import replace

import pytest

from differential.comparer import Run, compare
from differential.scenarios import Scenario
from support.launch import STOCK

Edit = Callable[[str], list[str]]


@pytest.fixture(scope="module")
def run() -> Run:
    return Scenario("traffic rc ud xrc", shows=()).record(STOCK)


def edited(lines: list[str], pattern: str, edit: Edit) -> list[str]:
    index = next(index for index, line in enumerate(lines) if re.search(pattern, line))
    return [*lines[:index], *edit(lines[index]), *lines[index + 1 :]]


def flip(key: str, offset: int) -> Edit:
    """Changes one bit in the byte at `offset` of a hexadecimal field."""
    byte = re.compile(rf"( {key}!?=(?:\w\w){{{offset}}})(\w\w)")
    return lambda line: [byte.sub(lambda m: f"{m[1]}{int(m[2], 16) ^ 1:02x}", line)]


def swap(old: str, new: str) -> Edit:
    return lambda line: [line.replace(old, new, 1)]


def drop(_: str) -> list[str]:
    return []


def repeat(line: str) -> list[str]:
    return [line, line]


TRACE_CHANGES: dict[str, tuple[str, Edit]] = {
    "ring size": ("name=QP_CREATE.*type=2", flip("in.UHW_IN", 16)),
    "QP attribute": ("name=(EX_)?MODIFY_QP", flip("in.CORE_IN", 96)),
    "mandatory flag": ("name=CQ_CREATE", swap("in.UHW_IN!", "in.UHW_IN")),
    "reply length": ("name=REG_MR", swap("CORE_OUT!=12", "CORE_OUT!=16")),
    "status": ("name=REG_MR", swap("status=0", "status=22")),
    "missing command": ("name=QP_DESTROY", drop),
    "extra command": ("name=ALLOC_PD", repeat),
    "missing last command": ("mlx5_1 command name=PD_DESTROY", drop),
    "kind of doorbell page": ("name=UAR_ALLOC", flip("in.UAR_OBJ_ALLOC_TYPE", 1)),
    "WQE flags": (" wqe ", flip("raw", 11)),
    "reserved WQE byte": (" wqe ", flip("raw", 9)),
    "immediate": ("opcode=SEND_IMM .*raw=", flip("raw", 15)),
    "value to compare": ("type=rc .*opcode=ATOMIC_CS ", flip("raw", 40)),
    "address vector": ("type=ud ", flip("raw", 30)),
    "SRQ number": ("type=xrc .*opcode=SEND ", flip("raw", 19)),
    "last inline byte": (r"type=rc .*opcode=SEND .*inline=\w{4} ", flip("raw", 21)),
    "kind of doorbell": ("rung=blueflame", swap("blueflame", "doorbell")),
    "missing WQE": (" wqe ", drop),
    "scatter entry": (" recv .* data=.* data=", swap("data=", "data=1")),
}
TRANSCRIPT_CHANGES: dict[str, tuple[str, Edit]] = {
    "length": ("^completion .*bytes=", swap("bytes=", "bytes=1")),
    "lost completion": ("^completion", drop),
    "doubled completion": ("^completion", repeat),
    "memory": ("^memory", swap("memory ", "memory 0")),
}
UNREAD_CHANGES: dict[str, tuple[str, Edit]] = {
    "unused immediate": ("opcode=SEND .*raw=", flip("raw", 15)),
    "unused comparand": ("type=rc .*opcode=ATOMIC_FA ", flip("raw", 40)),
    "inline padding": (r"type=rc .*opcode=SEND .*inline=\w{4} ", flip("raw", 22)),
}


def test_a_run_equals_itself(run: Run) -> None:
    assert compare(run, run) == set()


@pytest.mark.parametrize("change", TRACE_CHANGES)
def test_finds_a_change_in_the_trace(run: Run, change: str) -> None:
    changed = replace(run, trace=edited(run.trace, *TRACE_CHANGES[change]))
    with pytest.raises(AssertionError):
        compare(run, changed)


@pytest.mark.parametrize("change", TRANSCRIPT_CHANGES)
def test_finds_a_change_in_the_transcript(run: Run, change: str) -> None:
    changed = replace(run, transcript=edited(run.transcript, *TRANSCRIPT_CHANGES[change]))
    with pytest.raises(AssertionError, match="transcript"):
        compare(run, changed)


@pytest.mark.parametrize("change", UNREAD_CHANGES)
def test_ignores_what_the_adapter_does(run: Run, change: str) -> None:
    changed = replace(run, trace=edited(run.trace, *UNREAD_CHANGES[change]))
    assert changed != run
    assert compare(run, changed) == set()


def test_reports_the_listed_difference_that_it_excuses(run: Run) -> None:
    changed = replace(run, trace=edited(run.trace, "name=CQ_CREATE", flip("in.UHW_IN", 15)))
    assert [difference.command for difference in compare(run, changed)] == ["CQ_CREATE"]
