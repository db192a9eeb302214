"""The Python blocks of the README and the docs.

A page's blocks run in order, in one namespace and an empty folder. A comment on the line before a block
changes that:

    <!-- not run: it trains for ten minutes -->
    <!-- run with: tianshou -->

The second kind is left to a test that has what it needs, and calls `run_snippets` with that name.
"""

import contextlib
import re
from pathlib import Path
from unittest import mock

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import registry

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(
    r"^(?: *<!-- (?:(?P<skip>not run): .+|run with: (?P<needs>\S+)) -->\s*?\n)?"
    r"(?P<indent> *)```python\n(?P<code>(?s:.*?))^ *```",
    re.MULTILINE,
)


def snippets(page, needs=None):
    """Compiled blocks, whose tracebacks show the page's own line numbers."""
    text, found = page.read_text(encoding="utf-8"), []
    for block in _BLOCK.finditer(text):
        code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        compiled = compile("\n" * text.count("\n", 0, block.start("code")) + code, str(page), "exec")
        if not block["skip"] and block["needs"] == needs:
            found.append(compiled)
    return found


def run_snippets(page, folder, needs=None):
    """Return the names that they defined."""
    namespace = {"__name__": "__main__"}
    with contextlib.chdir(folder), mock.patch.dict(registry._GAMES), mock.patch.dict(USER_NETWORKS):
        for code in snippets(page, needs):
            exec(code, namespace)
    return namespace
