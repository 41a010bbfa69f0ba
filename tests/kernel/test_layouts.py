"""Checks the firmware model's fields against mlx5_ifc.h, from Debian's kernel headers."""

import re
from pathlib import Path

import pytest

from kernel.guest import SERIES
from support.launch import TESTS, Result, run, succeed

# The kernel declares each field as an array with a byte for each bit.
CHECKER = """
#include <stddef.h>
typedef unsigned char u8;
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define DECLARE_FLEX_ARRAY(type, name) type name[0]
#include "mlx5_ifc.h"

#include "firmware/field.h"
#undef BIT_FIELD
#define BIT_FIELD(layout, name, offset, width) _Static_assert( \\
    offsetof(struct mlx5_ifc_##layout##_bits, name) == (offset) && \\
    sizeof((struct mlx5_ifc_##layout##_bits *)0)->name == (width), #layout "." #name)
"""


@pytest.fixture(scope="module", name="headers")
def downloaded_headers(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("headers")
    names = succeed(["apt-cache", "pkgnames", f"linux-headers-{SERIES}."]).stdout
    versions = re.findall(r"^\S+-common$", names, re.MULTILINE)
    newest = max(versions, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    succeed(["env", "--chdir", folder, "apt-get", "download", newest])
    succeed(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder])
    (headers,) = folder.glob("usr/src/*/include/linux/mlx5")
    layouts = headers / "mlx5_ifc.h"
    layouts.write_text(layouts.read_text().replace("[]", "[0]"))  # so that sizeof applies
    return headers


def check(headers: Path, fields: str) -> Result:
    source = headers / "check.c"
    source.write_text(CHECKER + fields)
    return run(["cc", "-fsyntax-only", "-I", TESTS.parent / "mlx/model", source])


def test_every_field_is_where_the_kernel_has_it(headers: Path) -> None:
    result = check(headers, '#include "firmware/layouts.h"')
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("field", ["BIT_FIELD(qpc, st, 9, 8);", "BIT_FIELD(qpc, st, 8, 7);"])
def test_a_wrong_field_is_caught(headers: Path, field: str) -> None:
    assert re.search(r'assert.* failed.*"qpc.st"', check(headers, field).stderr)
