"""The manual's tables and headline figures are those of the results files."""

import re
import runpy
from pathlib import Path

import pytest

FIGURES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "figures.py"))
each_page = pytest.mark.parametrize("page", FIGURES["PAGES"], ids=lambda page: page.name)


def test_every_page_is_as_the_script_writes_it():
    for page, text in FIGURES["rewritten"]().items():
        assert page.read_text("utf-8") == text, "Run benchmarks/figures.py"


@each_page
def test_no_table_of_figures_is_written_by_hand(page):
    assert not re.search(
        r"\| \**\d+\.\d+\** \|", FIGURES["MARKED"].sub("", page.read_text("utf-8"))
    )


@each_page
def test_no_figure_starts_a_line_where_markdown_would_take_it_for_html(page):
    assert not re.search(
        r"^\W*?<!--\w+-->.", page.read_text("utf-8").replace("|", "x"), re.MULTILINE
    )
