"""Draws bulk encoding as an SVG: a line for each tokenizer, and a panel for each corpus."""

from html import escape

from .data import CORPORA
from .environments import OURS, REFERENCE
from .report import figure, number
from .runner import Outcome

LEGEND = {"Tokenloom": "#0b6bcb", "fastest peer": "#e08a1e", "tokenizers 0.23": "#7a828a"}
MARGIN, TOP = 150, 78
PANEL, LONGEST_BAR = 290, 180
LINE, BAR = 50, 13


def _text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def _bar(x: float, y: float, length: float, colour: str, caption: str) -> str:
    box = f'<rect x="{x}" y="{y}" width="{max(length, 1):.1f}" height="{BAR - 2}" fill="{colour}"/>'
    return box + _text(x + length + 5, y + BAR - 3, caption, 'font-size="11"')


def draw(outcomes: list[Outcome]) -> str | None:
    """None if no bulk row was measured."""
    cells = {
        tuple(outcome.row.name.split("/")[1:]): outcome
        for outcome in outcomes
        if outcome.row.name.startswith("bulk/") and outcome.sound
    }
    if not cells:
        return None
    tokenizers = list(dict.fromkeys(tokenizer for tokenizer, _ in cells))
    finished = ((o, r) for o in cells.values() for r in o.results.values() if not r.failure)
    scale = LONGEST_BAR / max(figure(outcome, result) for outcome, result in finished)

    bold = 'font-weight="bold"'
    parts = [_text(12, 26, "Encoding, MB/s", bold)]
    for place, (name, colour) in enumerate(LEGEND.items()):
        parts.append(_bar(MARGIN + place * 120, 16, BAR, colour, name))
    for column, corpus in enumerate(CORPORA):
        parts.append(_text(MARGIN + column * PANEL, TOP - 14, corpus, bold))
    parts += (_text(12, TOP + i * LINE + 2 * BAR - 3, name) for i, name in enumerate(tokenizers))
    for (tokenizer, corpus), outcome in cells.items():
        x, y = MARGIN + CORPORA.index(corpus) * PANEL, TOP + tokenizers.index(tokenizer) * LINE
        shown = (outcome.results[OURS], outcome.best_peer, outcome.results.get(REFERENCE))
        for place, (result, colour) in enumerate(zip(shown, LEGEND.values(), strict=True)):
            if result and not result.failure:
                rate = figure(outcome, result)
                caption = f"{number(rate)} {result.run.label if place == 1 else ''}"
                parts.append(_bar(x, y + place * BAR, rate * scale, colour, caption.strip()))

    width, height = MARGIN + len(CORPORA) * PANEL, TOP + len(tokenizers) * LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            'font-family="sans-serif" font-size="13" fill="#1c2128">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
