"""Redraw the pictures of the manual's worked examples, by running their code beside them."""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "docs" / "examples"

if __name__ == "__main__":
    for page in sorted(FOLDER.glob("*.md")):
        blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=FOLDER, check=True)
