"""The examples in docs/python.md run as they stand."""

import re
from pathlib import Path

from iceberg_manifest.pyiceberg import uninstall

PAGE = Path(__file__).parents[2] / "docs/python.md"


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(examples) == 3
    for example in examples:
        exec(example, {})
    uninstall()
