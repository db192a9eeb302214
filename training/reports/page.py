"""One HTML file that needs nothing else, and runs and loads nothing."""

import base64
from collections.abc import Iterable

from cabriola.training.reports.tables import Table, escape

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="cabriola-report-version" content="1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1, h2, p { overflow-wrap: anywhere; }
h2 { margin: 2.2rem 0 0; }
p { color: #555; margin: 0.3rem 0 0.8rem; }
.headline { color: inherit; font-size: 1.25rem; font-weight: 600; }
img { max-width: 100%; margin-bottom: 0.8rem; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.6rem; border-bottom: 1px solid #ddd; white-space: nowrap; }
.label { text-align: left; }
td.label { white-space: normal; overflow-wrap: break-word; max-width: 26rem; }
.number { text-align: right; }
</style>
"""


def page(
    title: str,
    headline: str,
    summary: str,
    sections: Iterable[tuple[Table, str | None]],
    conclusion: Iterable[str],
) -> str:
    """An HTML page. Each of its `sections` is a table, and its SVG plot or `None`."""
    parts = [
        _HEAD,
        f"<title>{escape(title)}</title>",
        f"<h1>{escape(title)}</h1>",
    ]
    if headline:
        parts.append(f'<p class="headline">{escape(headline)}</p>')
    parts.append(f"<p>{escape(summary)}</p>")
    for table, svg in sections:
        parts += [f"<h2>{escape(table.title)}</h2>", f"<p>{escape(table.note)}</p>"]
        if svg is not None:
            data = base64.b64encode(svg.encode()).decode()
            parts.append(f'<img alt="A plot of the table below" src="data:image/svg+xml;base64,{data}">')
        parts.append(table.html())
    return "\n".join([*parts, *(f"<p>{escape(line)}</p>" for line in conclusion), "</html>\n"])
