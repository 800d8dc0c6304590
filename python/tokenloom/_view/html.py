"""Draws pieces as HTML that needs no script and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .document import document, safe
from .pieces import Piece, Token

_COLOURS = 5
#: A tip lists at most this many of a piece's tokens.
_TIP_TOKENS = 16

# Colours are translucent, so that they suit a light or a dark notebook. Tokens have no padding or
# border, which would break the joins of Arabic letters.
_STYLE = """
.tl-view { font: 16px/2 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
.tl-view .tl-text { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext;
  text-align: start; }
.tl-view .tl-caption { font: 13px/2 system-ui, sans-serif; opacity: .65; }
.tl-view [data-tip] { position: relative; padding-block: .15em; }
.tl-view .tl-0 { background: #4d9fff55; }
.tl-view .tl-1 { background: #ffb02e55; }
.tl-view .tl-2 { background: #35c76f55; }
.tl-view .tl-3 { background: #ff6b9d55; }
.tl-view .tl-4 { background: #a47bff55; }
.tl-view .tl-shared { box-shadow: inset 0 -2px currentColor; }
.tl-view .tl-unknown { background: #d92d20; color: white; box-shadow: inset 1px 0 white; }
.tl-view .tl-label { background: #8884; font-size: .8em; margin: 0 2px; padding-inline: .35em;
  border-radius: 4px; unicode-bidi: isolate; white-space: pre; }
.tl-view .tl-gap { color: #888; }
.tl-view [data-tip]:hover { outline: 2px solid currentColor; z-index: 1; anchor-name: --tl-token; }
.tl-view [data-tip]:hover::after { content: attr(data-tip); position: absolute; left: 0; top: 100%;
  margin-block: 4px; padding: .4em .7em; border-radius: 6px; background: #22262e; color: white;
  font-size: 13px; line-height: 1.6; white-space: pre; direction: ltr; unicode-bidi: isolate;
  text-align: left; pointer-events: none; }
@supports (position-try-fallbacks: flip-inline) {
  .tl-view [data-tip]:hover { position: static; }
  .tl-view [data-tip]:hover::after { position: fixed; position-anchor: --tl-token; z-index: 1;
    left: anchor(left); top: anchor(bottom);
    position-try-fallbacks: flip-inline, flip-block, flip-inline flip-block; }
}
"""
_PAGE_STYLE = """
body { max-width: 60rem; margin: 2rem auto 8rem; padding: 0 1.5rem; font-family: system-ui; }
body > p { margin: 0; font-size: .85rem; opacity: .65; }
.tl-view { margin-top: 1.5rem; }"""
_LEGEND = (
    "Point at a token for its id and offsets. Underlined text takes several tokens, red text is "
    "unknown to the vocabulary, and a grey label is a token that the tokenizer added."
)


def _tip(tokens: Sequence[Token]) -> str:
    lines = [
        f"id {id} · offsets {start}–{end} · {safe(spelling)}"
        for id, spelling, start, end in tokens[:_TIP_TOKENS]
    ]
    if len(tokens) > _TIP_TOKENS:
        lines.append(f"and {len(tokens) - _TIP_TOKENS:,} more")
    return "&#10;".join(lines)


def _span(piece: Piece, index: int) -> str:
    text = "↵\n".join(map(safe, piece.text.split("\n")))
    if piece.kind == "gap":
        return f'<span class="tl-gap">{text}</span>'
    style = f"tl-{index % _COLOURS if piece.kind == 'text' else piece.kind}"
    if len(piece.tokens) > 1:
        style += " tl-shared"
    return f'<span class="{style}" data-tip="{_tip(piece.tokens)}">{text}</span>'


def _view(caption: str, pieces: Iterable[Piece]) -> str:
    spans, index = [], 0
    for piece in pieces:
        spans.append(_span(piece, index))
        index += piece.kind == "text"
    return (
        f'<div class="tl-view"><div class="tl-caption">{safe(caption)}</div>'
        f'<div class="tl-text">{"".join(spans)}</div></div>'
    )


def fragment(caption: str, pieces: Iterable[Piece]) -> str:
    """One text, for a notebook's cell."""
    # Without these classes, a notebook would typeset whatever stands between dollar signs.
    plain = "mathjax_ignore tex2jax_ignore"
    return f'<style>{_STYLE}</style><div class="{plain}">{_view(caption, pieces)}</div>'


def page(title: str, texts: Iterable[tuple[str, Iterable[Piece]]]) -> str:
    """A whole page of texts, each with its caption."""
    views = "\n".join(_view(caption, pieces) for caption, pieces in texts)
    return document(title, _LEGEND, _PAGE_STYLE + _STYLE, views)
