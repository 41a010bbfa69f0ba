"""The trace says what happened, and says it the same way each time."""

import re
from pathlib import Path

from model.scenario import assert_clean, play

Event = dict[str, str]


def traced(path: Path, name: str) -> list[Event]:
    assert_clean(play(name, "--held", "--trace", path))
    lines = (line.split(" ") for line in path.read_text().splitlines())
    return [
        {"device": device, "kind": kind} | dict(field.split("=", 1) for field in fields)
        for device, kind, *fields in lines
    ]


def select(events: list[Event], **wanted: str) -> list[Event]:
    return [event for event in events if wanted.items() <= event.items()]


def test_follows_a_write_from_its_commands_to_its_completion(tmp_path: Path) -> None:
    events = traced(tmp_path / "trace", "write")
    [qp] = select(events, device="mlx5_0", name="QP_CREATE", status="0", max_send_wr="16")
    [source, target] = select(events, name="REG_MR", status="0", length="256")
    [wqe] = select(events, kind="wqe", qpn=qp["number"], opcode="RDMA_WRITE", signaled="1")
    [cqe] = select(events, kind="cqe", qpn=qp["number"], opcode="REQ", wqe_index="0")

    assert qp["driver.rq_wqe_count"] == "16"
    assert wqe["data"] == f"256:{source['number']}:{source['start']}"
    assert (wqe["rkey"], wqe["remote_address"]) == (target["number"], target["start"])
    assert len(wqe["raw"]) == int(wqe["units"]) * 32
    assert events.index(wqe) < events.index(cqe)


def test_tells_how_each_wqe_was_rung(tmp_path: Path) -> None:
    wqes = select(traced(tmp_path / "trace", "doorbells-and-copies"), kind="wqe")
    assert [wqe["rung"] for wqe in wqes] == (["blueflame", "doorbell", "doorbell"] * 3)[:8]
    wqes = select(traced(tmp_path / "trace", "pause-before-doorbell"), kind="wqe")
    assert {wqe["rung"] for wqe in wqes} == {"record"}


def test_only_addresses_differ_between_runs(tmp_path: Path) -> None:
    address = re.compile(r"addr|start|hca_va|user_handle|^in\.|^raw$|^data$")
    first, second = (
        [
            {name: value for name, value in event.items() if not address.search(name)}
            for event in traced(tmp_path / "trace", "overwritten-arming")
        ]
        for _ in range(2)
    )
    assert len(select(first, kind="cqe")) == 3
    assert first == second
