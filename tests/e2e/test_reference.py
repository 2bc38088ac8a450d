"""The generated pages of the manual are current."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["options", "functions"])
def test_page_matches_the_declarations(page):
    generated = subprocess.check_output([os.environ["MOULIN"], "reference", page], text=True)
    written = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text()
    assert written == generated, f"run: moulin reference {page} > docs/{page}.md"
