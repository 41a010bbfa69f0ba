"""All the tests of one pytest run share one boot."""

from collections.abc import Iterator

import pytest

from kernel.guest import SERIES, Guest


@pytest.fixture(scope="session", name="guest")
def booted_guest() -> Iterator[Guest]:
    guest = Guest()
    assert guest.succeed(["uname", "--kernel-release"]).splitlines()[-1].startswith(f"{SERIES}.")
    yield guest
    ending = guest.stop()
    assert ending.status == 0, ending.output
