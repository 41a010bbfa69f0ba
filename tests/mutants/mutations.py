"""The faults that are planted in a copy of the provider, each by replacing one expression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mutation:
    name: str
    file: str  # below mlx/provider/
    original: str  # must occur exactly once
    broken: str
    stops_all_traffic: bool = False  # so even one plain send must show it

    def __str__(self) -> str:
        return self.name

    def apply(self, source: str) -> str:
        count = source.count(self.original)
        assert count == 1, f"'{self.original}' occurs {count} times in {self.file}, not once"
        return source.replace(self.original, self.broken)


# Those that rebuild the whole send path come together, since undoing one rebuilds it too.
MUTATIONS = (
    Mutation(
        "no-doorbell",
        "hw/doorbell.h",
        "return doorbell->half;",
        "static _Alignas(4096) char nowhere[4096]; return (uintptr_t)nowhere;",
        stops_all_traffic=True,
    ),
    Mutation(
        "stale-send-record",
        "queue/publish.h",
        "write_record(sq->record, head)",
        "write_record(sq->record, head - 1)",
        stops_all_traffic=True,
    ),
    Mutation(
        "wrong-wqe-size",
        "queue/sq.h",
        "{ shape, sq->identity,",
        "{ shape - 1, sq->identity,",
        stops_all_traffic=True,
    ),
    Mutation(
        "half-a-blueflame-block",
        "hw/mmio.h",
        "STORE_64(address + i * sizeof(*words), words[i])",
        "STORE_64(address + i * sizeof(*words), words[i % 4])",
    ),
    Mutation(
        "wrong-owner-bit",
        "path/retire.h",
        "^ lap_parity",
        "^ lap_parity ^ LAP_PARITY",
        stops_all_traffic=True,
    ),
    Mutation("owner-bit-never-flips", "queue/cq.h", "^= LAP_PARITY", "^= 0"),
    Mutation("stale-cq-record", "queue/cq.h", "htobe32(consumed & NUMBER_MASK)", "0"),
    Mutation("no-fence", "queue/sq.c", "? MLX5_WQE_CTRL_FENCE", "? 0"),
    Mutation("payload-from-wrong-place", "hw/cqe.h", "? cqe : cqe - 1", "? cqe - 1 : cqe"),
    Mutation("service-level-cut-short", "hw/cqe.h", "CQE_SL_BITS 0x0f", "CQE_SL_BITS 0x07"),
    Mutation(
        "armed-for-the-wrong-event",
        "queue/cq.c",
        "unlikely(solicited_only)",
        "unlikely(!solicited_only)",
    ),
)
