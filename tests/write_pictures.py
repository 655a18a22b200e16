"""Runs the worked examples, and puts the pictures that they draw beside them:

python tests/write_pictures.py
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted(ROOT.glob("docs/examples/*.md"))
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)


def run_page(page):
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # for tracebacks
        exec(compile(lines_above + block[1], page, "exec"), namespace)


def main():
    for page in EXAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            run_page(page)
            for picture in Path().glob("*.png"):
                print("wrote", shutil.copy(picture, page.parent))


if __name__ == "__main__":
    main()
