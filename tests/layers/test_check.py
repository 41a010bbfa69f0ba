"""The check of the layers objects to what it should, on a tree of two files."""

from pathlib import Path

import pytest

from support.launch import run

CHECK = Path(__file__).with_name("check")


@pytest.mark.parametrize(
    "file, spelling, header, objection",
    [
        ("model/vm/a.c", '"engine/b.h"', "model/engine/b.h", ""),
        ("model/vm/guest/a.c", '"vm/b.h"', "model/vm/b.h", ""),
        ("command/a.c", '"mlx/provider/b.h"', "provider/b.h", ""),
        ("model/vm/a.c", '"command/b.h"', "model/command/b.h", "command is not below vm"),
        ("model/vm/a.h", '"../uverbs/b.h"', "model/uverbs/b.h", "uverbs is not below vm"),
        ("model/vm/a.c", "<mlx/provider/b.h>", "provider/b.h", "nothing from outside"),
        ("provider/a.c", '"mlx/model/b.h"', "model/b.h", "model is not below provider"),
        ("command/a.c", '"mlx/model/b.h"', "model/b.h", "model is not below command"),
        ("model/new/a.c", '"engine/b.h"', "model/engine/b.h", "do not name new"),
    ],
)
def test_an_include(tmp_path: Path, file: str, spelling: str, header: str, objection: str) -> None:
    for name, text in (header, ""), (file, f"#include {spelling}\n"):
        (tmp_path / "mlx" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mlx" / name).write_text(text)
    result = run([CHECK, tmp_path, tmp_path / "mlx" / file])
    assert (result.returncode, result.stderr) == (bool(objection), "")
    assert objection in result.stdout
