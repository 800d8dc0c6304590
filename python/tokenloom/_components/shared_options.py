"""The options of components that more than one family has."""

from __future__ import annotations

from collections.abc import Callable

from .._checks import arguments
from . import values
from .component import Option


class ByteLevelOptions:
    add_prefix_space = Option(arguments.flag, "Text gets a space in front, unless it has one.")
    trim_offsets = Option(arguments.flag, "In a post-processor, offsets leave out outer spaces.")
    use_regex = Option(arguments.flag, "In a pre-tokenizer, GPT-2's pattern splits the text.")

    _build: Callable[..., None]

    def __init__(
        self,
        add_prefix_space: bool | None = True,
        trim_offsets: bool | None = True,
        use_regex: bool | None = True,
        **unknown: object,
    ) -> None:
        self._build(
            add_prefix_space=add_prefix_space is None or add_prefix_space,
            trim_offsets=trim_offsets is None or trim_offsets,
            use_regex=use_regex is None or use_regex,
        )
        arguments.refuse_unknown(type(self), unknown)


class MetaspaceOptions:
    replacement = Option(values.character, "The character that spells a space.")
    prepend_scheme = Option(
        values.prepend_scheme,
        'Which texts get one in front: "always" each piece between added tokens, only the "first" '
        'piece, or "never".',
    )
    split = Option(arguments.flag, "Each replacement starts a word.")

    _build: Callable[..., None]

    def __init__(
        self, replacement: str = "▁", prepend_scheme: str = "always", split: bool = True
    ) -> None:
        self._build(replacement=replacement, prepend_scheme=prepend_scheme, split=split)
