"""The Python blocks of the README and the docs.

A page's blocks run in order, in one namespace and an empty folder, and may import from examples/.
A comment on the line before a block changes that:

    <!-- not run: it trains for ten minutes -->
    <!-- run with: tianshou -->

The second kind is left to a test that has what it needs, and calls `run_snippets` with that name.
"""

import contextlib
import re
import sys
from pathlib import Path
from unittest import mock

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.agents.registry import USER_AGENTS
from cabriola.envs import registry
from cabriola.training.config.learners import USER_LEARNERS

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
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


@contextlib.contextmanager
def examples_importable():
    """What they register is undone after each page, so the next page has to import them afresh."""
    before = set(sys.modules)
    try:
        with mock.patch.object(sys, "path", [str(EXAMPLES), str(ROOT), *sys.path]):
            yield
    finally:
        ours = {"examples", *(path.stem for path in EXAMPLES.iterdir())}
        for name in set(sys.modules) - before:
            if name.partition(".")[0] in ours:
                del sys.modules[name]


def run_snippets(page, folder, needs=None):
    """Return the names that they defined."""
    namespace = {"__name__": "__main__"}
    with (
        contextlib.chdir(folder),
        examples_importable(),
        mock.patch.dict(registry._GAMES),
        mock.patch.dict(USER_NETWORKS),
        mock.patch.dict(USER_LEARNERS),
        mock.patch.dict(USER_AGENTS),
    ):
        for code in snippets(page, needs):
            exec(code, namespace)
    return namespace
