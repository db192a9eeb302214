import re
import runpy

import pytest
from snippets import PAGES, ROOT, run_snippets, snippets

PAGE = """\
```python
ran = ["first"]
```
<!-- not run: it would fail -->
```python
1 / 0
```
<!-- run with: other -->
```python
ran = ["other"]
```
```sh
echo
```
- In a list:

  ```python
  ran.append("last")
  ```
"""


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path):
    if not snippets(page):
        pytest.skip("the page has no Python to run")
    run_snippets(page, tmp_path)


def test_each_page_imports_an_example_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr("snippets.EXAMPLES", tmp_path)
    (tmp_path / "an_example.py").write_text("seen = []")
    page = tmp_path / "page.md"
    page.write_text("```python\nfrom an_example import seen\nseen.append(1)\n```\n")
    assert [run_snippets(page, tmp_path)["seen"] for _ in range(2)] == [[1], [1]]


def test_every_block_that_is_left_to_another_test_has_one():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = set(re.findall(r"(?m)^ *<!-- run with: (\S+) -->", text))
    assert names and [name for name in names if not re.search(rf'run_snippets\(.*"{name}"', tests)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_source_files_lead_somewhere(page):
    """`make docs` checks only the links to pages, headings and pictures."""
    files = re.findall(r"\]\((?!https?:)([^)#\s]+)\)", page.read_text(encoding="utf-8"))
    assert [file for file in files if not (page.parent / file).exists()] == []


def test_comments_choose_the_blocks_and_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    assert run_snippets(page, tmp_path)["ran"] == ["first", "last"]
    assert run_snippets(page, tmp_path, "other")["ran"] == ["other"]
    page.write_text(PAGE.replace("not run", "a remark"))
    with pytest.raises(ZeroDivisionError) as failure:
        run_snippets(page, tmp_path)
    assert failure.traceback[-1].lineno + 1 == 6


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "docs" / "generate.py"))


def test_no_generated_block_is_stale(generator):
    assert not list(generator["stale_files"]()), "run: python docs/generate.py"


def test_a_block_follows_its_data_and_the_prose_is_kept(generator, tmp_path, monkeypatch):
    monkeypatch.setattr(generator["tables"], "DATA", tmp_path)
    generator["tables"].write("new", [{"Game": "\\1", "Steps": 1000}])
    page, start, end = tmp_path / "page.md", "<!-- generated: new -->\n", "<!-- end of generated -->\n"
    table = "\n| Game | Steps |\n| --- | --: |\n| \\1 | 1,000 |\n\n"
    page.write_text(f"A\n{start}old\n{end}B\n{start}{end}")
    assert generator["current_page"](page) == f"A\n{start}{table}{end}B\n{start}{table}{end}"
    page.write_text(f"{start}Prose that a lost end would take with it.\n{start}{end}")
    with pytest.raises(ValueError, match="not opened or closed"):
        generator["current_page"](page)


def test_every_stored_measurement_is_on_some_page(generator):
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [path.stem for path in generator["tables"].DATA.glob("*.json") if "_curves" not in path.stem]
    assert names and [name for name in names if f"<!-- generated: {name} -->" not in text] == []
