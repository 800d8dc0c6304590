"""What a benchmark row is: contenders that do one job, and the ratios to reach between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .environments import OURS

THREADS = 2
MB = 1_000_000
#: As a target's rival: whichever peer does best in the row, whether its output is right or not.
BEST = "best peer"
#: As a target's rival: the memory that the job says it may take.
ALLOWANCE = "allowance"

Unit = Literal["MB/s", "M tokens/s", "µs", "ms", "s"]


@dataclass
class Measurement:
    """What one process reports."""

    seconds: float = 0.0
    #: Bytes, tokens or calls, as the row's unit says.
    work: float = 1.0
    #: The process's peak of resident bytes while the clock ran, and how far it rose.
    peak: int = 0
    growth: int = 0
    #: The growth that the job is allowed.
    allowance: int = 0
    #: How many chunks a text was divided into.
    chunks: int = 0
    #: How many tokens a vocabulary that was learnt needs for a sample of text.
    tokens: int = 0
    #: Checksums of parts of the output. Runs are compared on the parts that both have.
    digests: dict[str, int] = field(default_factory=dict)


class Run:
    """`job(peer, **arguments)` in a fresh process, inside the environment that has `peer`.

    One that is many times slower than the row's best may run `once`, whatever the rounds.
    """

    def __init__(
        self,
        job: Callable[..., Measurement],
        peer: str,
        *,
        label: str | None = None,
        variables: Mapping[str, str] | None = None,
        once: bool = False,
        **arguments: Any,
    ) -> None:
        self.job, self.peer, self.arguments = job, peer, arguments
        self.label = label or peer
        self.variables = variables or {}
        self.once = once


@dataclass(frozen=True)
class Target:
    """We are to be at least `ratio` times as good as the run labelled `rival`."""

    ratio: float
    rival: str
    metric: Literal["speed", "peak", "growth", "chunks", "tokens"] = "speed"


@dataclass(frozen=True)
class Row:
    """One job. Its name starts with its family, as in `bulk/gpt2/english`."""

    name: str
    unit: Unit
    runs: Sequence[Run]
    targets: Sequence[Target] = ()

    def __post_init__(self) -> None:
        if OURS not in (run.label for run in self.runs):
            raise ValueError(f"row {self.name} has no run labelled {OURS}")
