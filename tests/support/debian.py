"""Makes scratch Debian roots with mmdebstrap, from the mirror that this system's apt uses."""

import re
from collections.abc import Iterable
from pathlib import Path

from support.launch import LONG_HANG_SECONDS, Result, succeed

SUITE = "bookworm"


def packages_in(listing: Path) -> list[str]:
    """Reads a packages.txt."""
    names = (line.partition("#")[0].strip() for line in listing.read_text().splitlines())
    return [name for name in names if name]


def headers_in(listing: Path) -> list[str]:
    """Only the libraries to build against, without the tools and their runtimes."""
    return [name for name in packages_in(listing) if re.fullmatch(r"lib(?!clang).*-dev", name)]


def mirror() -> str:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = succeed([*query, f"Codename: {SUITE}"]).stdout.split()
    assert mirrors, f"apt knows no mirror of Debian {SUITE}; run apt-get update"
    return mirrors[0]


def bootstrap(target: Path, packages: Iterable[str], *options: str, suite: str = SUITE) -> Result:
    """With /dev/null as the target, the root lasts only while its hooks run."""
    command = ["mmdebstrap", f"--include={','.join(packages)}", *options]
    return succeed([*command, suite, target, mirror()], seconds=LONG_HANG_SECONDS)
