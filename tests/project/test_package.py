"""What an installer and a package index see."""

import re
from importlib.metadata import metadata

import smapeboost


def test_the_version_is_the_installed_one():
    assert smapeboost.__version__ == metadata("smapeboost")["Version"]


def test_the_description_has_no_link_that_an_index_cannot_follow():
    description = metadata("smapeboost").json["description"]
    assert "`docs/benchmark.md`" in description
    assert all(link.startswith("https://") for link in re.findall(r"\]\((.*?)\)", description))
