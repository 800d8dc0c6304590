"""How a tokenizer's stages run."""

from __future__ import annotations

from typing import NamedTuple


class Explanation(str):
    """A table with one line for each stage. The same facts are in its attributes.

    Attributes:
        stages: The stages, in order.
        simd: The vector instructions in use, such as "avx2".
        fast: Whether every stage runs on the fast path.
    """

    class Stage(NamedTuple):
        """One stage: its job, what it was compiled to, and whether that is the fast path."""

        name: str
        detail: str
        fast: bool

    stages: tuple[Stage, ...]
    simd: str
    fast: bool

    @classmethod
    def _of(cls, stages: list[Stage], simd: str) -> Explanation:
        width = max(len(stage.name) for stage in stages)
        lines = [
            f"{name:{width}}  {'fast' if fast else 'general':7}  {detail}"
            for name, detail, fast in stages
        ]
        table = cls("\n".join([*lines, f"{'SIMD':{width}}  {simd}"]))
        table.stages, table.simd = tuple(stages), simd
        table.fast = all(stage.fast for stage in stages)
        return table

    def __repr__(self) -> str:
        return str(self)
