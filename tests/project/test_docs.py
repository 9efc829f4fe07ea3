"""Run each page's Python examples, in order, as one script."""

import re
from pathlib import Path

import pytest
from helpers import run_python

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(EXAMPLES[page]), encoding="utf-8")
    output = run_python(
        "import runpy; runpy.run_path('example.py', run_name='__main__')",
        tmp_path,
        MLFLOW_DISABLE_TELEMETRY="true",
    )
    assert output.strip()
