"""What every page shares: it needs no script, fetches nothing, and shows a user's text as text."""

from html import escape

from .printable import printable

_DOCUMENT = """<!doctype html>
<html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
h1 {{ font-size: 1.3rem; margin-bottom: .3rem; overflow-wrap: anywhere; }}{style}</style>
<h1>{title}</h1>
<p>{legend}</p>
{body}
</html>
"""


def safe(text: str) -> str:
    """The HTML that shows `text`."""
    return escape(printable(text))


def document(title: str, legend: str, style: str, body: str) -> str:
    """A whole page. `title` and `legend` are text, `style` is CSS, and `body` is HTML."""
    return _DOCUMENT.format(title=safe(title), legend=safe(legend), style=style, body=body)
