"""docs/api.md says what is public, and everything public explains itself."""

import ast
import re
from importlib import import_module

import pytest

from tests.support import ROOT
from tests.test_released import SHOWN_NAMES
from tools import api_reference


@pytest.fixture(scope="module")
def package():
    return api_reference.load()


def test_the_page_is_up_to_date(package):
    assert (ROOT / "docs/api.md").read_text() == api_reference.reference(package), "make docs"


def imports_shown():
    """What the examples and the docs import from Trialtree, today and in the release."""
    sources = [file.read_text() for file in ROOT.glob("examples/*/*.py")]
    for page in ROOT.glob("docs/*.md"):
        sources += re.findall(r"^from trialtree[\w.]* import [\w, ]+$", page.read_text(), re.M)
    for source in sources:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("trialtree"):
                yield from ((node.module, alias.name) for alias in node.names)
    yield from ((module, name) for module, names in SHOWN_NAMES.items() for name in names.split())


def test_it_lists_all_that_the_examples_and_docs_import(package):
    public = api_reference.public_names(package)
    unlisted = {
        f"{module}.{name}" for module, name in imports_shown() if name not in public.get(module, ())
    }
    assert unlisted - set(public) == set()


def definitions(parent):
    for name, member in parent.members.items():
        if member.is_alias or name.startswith("_"):
            continue
        if member.is_module or member.is_class:
            yield from definitions(member)
        if member.is_class or member.is_function or "property" in member.labels:
            yield member


def overrides(member):
    if not member.parent.is_class:
        return False
    owner = getattr(import_module(member.module.path), member.parent.name)
    return any(member.name in vars(base) for base in owner.__mro__[1:])


def test_every_public_class_and_function_has_a_docstring_or_inherits_one(package):
    everything = list(definitions(package))
    assert len(everything) > 1000
    assert [each.path for each in everything if not each.docstring and not overrides(each)] == []
