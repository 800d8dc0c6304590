"""A token that is found in the text before the model sees it."""

from __future__ import annotations

from typing import Any, TypeGuard

from .._checks import arguments
from . import values
from .component import comes_from_tokenizers

FIELDS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


class AddedToken:
    """A token to give to `Tokenizer.add_tokens`, with rules for where it matches.

    Args:
        content: The token's text.
        single_word: Match only where no letter, digit or underscore touches it.
        lstrip: Take in the white space before it.
        rstrip: Take in the white space after it.
        normalized: Match in the normalized text. By default, true unless the token is special.
        special: Leave it out when decoding with `skip_special_tokens`.
    """

    single_word = lstrip = rstrip = special = False

    def __init__(
        self,
        content: str | None = None,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
        **unknown: object,
    ) -> None:
        self.content = "" if content is None else content
        self.single_word = arguments.flag(single_word, "single_word")
        self.lstrip = arguments.flag(lstrip, "lstrip")
        self.rstrip = arguments.flag(rstrip, "rstrip")
        self.special = arguments.flag(special, "special")
        self._normalized = values.optional(arguments.flag)(normalized, "normalized")
        arguments.refuse_unknown(type(self), unknown)

    @property
    def content(self) -> str:
        """The token's text."""
        return self._content

    @content.setter
    def content(self, content: str) -> None:
        self._content = arguments.text(content, "content")

    @property
    def normalized(self) -> bool:
        """Whether it matches in the normalized text."""
        return not self.special if self._normalized is None else self._normalized

    @normalized.setter
    def normalized(self, normalized: bool) -> None:
        self._normalized = arguments.flag(normalized, "normalized")

    @classmethod
    def _adopt(cls, token: Any, special: bool = False) -> AddedToken:
        """A copy of a string, or of our or `tokenizers`' token, after marking it if `special`."""
        if isinstance(token, str):
            return cls(token, special=special)
        if not is_added_token(token):
            raise arguments.wrong_type(token, "a token", "a str or an AddedToken")
        if special:
            token.special = True  # As in `tokenizers`. It also changes a default `normalized`.
        return cls(**token.__getstate__())

    @classmethod
    def _from_checked(cls, fields: dict[str, Any]) -> AddedToken:
        """From the engine's own record. transformers asks for thousands of these, over and over."""
        token = cls.__new__(cls)
        state = vars(token)
        state.update(fields)
        state["_content"], state["_normalized"] = state.pop("content"), state.pop("normalized")
        return token

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        AddedToken.__init__(self, **{name: state[name] for name in FIELDS if name in state})

    def __eq__(self, other: Any) -> bool:
        if is_added_token(other):
            return bool(self.__getstate__() == other.__getstate__())
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self.content)

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        flags = ("rstrip", "lstrip", "single_word", "normalized", "special")
        shown = ", ".join(f"{name}={getattr(self, name)}" for name in flags)
        return f'AddedToken("{self.content}", {shown})'


def is_added_token(value: object) -> TypeGuard[AddedToken]:
    """Whether it is ours or that of `tokenizers`, which transformers gives out as its own."""
    return isinstance(value, AddedToken) or comes_from_tokenizers(value, "AddedToken")
