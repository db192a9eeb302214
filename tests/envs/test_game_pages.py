import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def test_the_generated_tables_are_current():
    pages = runpy.run_path(str(DOCS / "generate.py"))["current_pages"]()
    assert {"animouv", "goat_n_goat"} <= {path.stem for path in pages}
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, "run: python docs/generate.py"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("page", ["animouv.md", "goat_n_goat.md", "environments.md"])
def test_a_pages_python_runs_from_top_to_bottom(page):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})
