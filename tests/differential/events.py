"""Reads mlxsim's trace, keeping of each event what the provider decided."""

import math
import mmap
import sys
from dataclasses import dataclass

from differential.wqe import send_as_read

# How a command's attributes are marked. Its other fields only spell these out for the reader.
ATTRIBUTES = ("in.", "out.", "obj.", "new.", "unknown.")


@dataclass(frozen=True)
class Event:
    name: str  # a command's own name, or else the kind of event
    fields: dict[str, str]

    def number(self, key: str, offset: int, size: int) -> int:
        return int.from_bytes(bytes.fromhex(self.fields[key])[offset:][:size], sys.byteorder)


def name_of(line: str) -> str:
    _, kind, first_field, _ = f"{line} ".split(" ", 3)
    return first_field.removeprefix("name=") if kind == "command" else kind


def parse(line: str) -> Event:
    device, kind, *words = line.split()
    fields: dict[str, str] = {}
    for word in words:
        key, _, value = word.partition("=")
        if key.endswith("!"):  # keeps an attribute's name apart from whether it is mandatory
            key = key.removesuffix("!")
            fields[f"{key}.mandatory"] = "yes"
        fields[key] = f"{fields[key]} {value}" if key in fields else value

    if kind == "command":
        fields = {k: v for k, v in fields.items() if k == "status" or k.startswith(ATTRIBUTES)}
    elif kind == "wqe":
        wqe = send_as_read(bytes.fromhex(fields["raw"]), fields["type"])
        fields = {"rung": fields["rung"], "raw": wqe.hex()}
    elif kind == "mmap":  # the kernel sees only whole pages
        fields["pages"] = str(math.ceil(int(fields.pop("length")) / mmap.PAGESIZE))
    return Event(name_of(line), {"device": device, **fields})
