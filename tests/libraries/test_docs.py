import pytest

from libraries.snippets import PAGES, run_snippets, snippets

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path):
    if not snippets(page):
        pytest.skip("the page has no Python to run")
    run_snippets(page, tmp_path)


def test_comments_choose_the_blocks_and_a_failure_names_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    assert run_snippets(page, tmp_path)["ran"] == ["first", "last"]
    assert run_snippets(page, tmp_path, "other")["ran"] == ["other"]
    page.write_text(PAGE.replace("not run", "a remark"))
    with pytest.raises(ZeroDivisionError) as failure:
        run_snippets(page, tmp_path)
    assert failure.traceback[-1].lineno + 1 == 6
