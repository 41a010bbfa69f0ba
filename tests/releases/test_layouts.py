"""Compares our declarations with release 53's own, as that build carries debug information."""

import re
from pathlib import Path

import pytest

from releases.conda import prefix_of
from releases.library import file_in
from support.launch import BUILD, succeed

# Each of our declarations, the library's name for it, and the members that both sides touch.
LAYOUTS = {
    ("verbs_match_ent", "verbs_match_ent"): "driver_id=u vendor device kind",
    ("verbs_device", "verbs_device"): "ops refcount sysfs core_support",
    ("verbs_device_ops", "verbs_device_ops"): "match_min_abi_version match_max_abi_version "
    "match_table match_device alloc_context import_context alloc_device uninit_device",
    ("verbs_sysfs_dev", "verbs_sysfs_dev"): "match sysfs_name ibdev_name ibdev_path",
    ("verbs_mr", "verbs_mr"): "type=mr_type access",
    ("verbs_srq", "verbs_srq"): "type=srq_type xrcd cq srq_num",
    ("verbs_xrcd", "verbs_xrcd"): "comp_mask handle",
    ("verbs_dm", "verbs_dm"): "handle",
    ("verbs_counters", "verbs_counters"): "handle",
    ("verbs_flow_action", "verbs_flow_action"): "handle type",
    ("method", "ibv_command_buffer"): "chained=next next_attribute=next_attr "
    "attributes_end=last_attr driver_data_index=uhw_in_idx length=hdr.length "
    "driver_id=hdr.driver_id attributes=hdr.attrs",
}


def offsets(binary: Path, structure: str, members: list[str]) -> list[str]:
    questions = [f"--eval-command=print/d &((struct {structure} *)0)->{name}" for name in members]
    answers = succeed(["gdb", "--batch", "--nx", *questions, binary]).stdout
    return re.findall(r"^\$\d+ = (\d+)$", answers, re.MULTILINE)


@pytest.mark.parametrize("ours, theirs", LAYOUTS)
def test_layout_matches_the_debug_information_of_53(ours: str, theirs: str) -> None:
    pairs = [member.split("=") for member in LAYOUTS[ours, theirs].split()]
    expected = offsets(file_in(prefix_of(53) / "lib"), theirs, [pair[-1] for pair in pairs])
    assert len(expected) == len(pairs)
    assert offsets(BUILD / "lib/libmlxv-rdmav34.so", ours, [pair[0] for pair in pairs]) == expected
