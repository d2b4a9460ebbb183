"""`help()` documents every exported name in numpydoc style, and its examples run."""

import doctest
import inspect
import re

import pytest

import gauss_cli

EXPORTED = [getattr(gauss_cli, name) for name in gauss_cli.__all__]
METHODS = {
    method.__qualname__: method
    for estimator in filter(inspect.isclass, EXPORTED)
    for name, method in inspect.getmembers(estimator, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("gauss_cli")
}


def section(documented, title):
    found = re.search(
        rf"^{title}\n-+\n(.*?)(\n\n\w+\n--|\Z)", inspect.getdoc(documented), re.M | re.S
    )
    return found[1] if found else ""


def documented_parameters(documented):
    entries = re.findall(r"^[\w*, ]*[\w]", section(documented, "Parameters"), re.M)
    names = [entry for entry in entries if not entry.startswith(" ")]
    return {name.strip(" *") for entry in names for name in entry.split(",")}


@pytest.mark.parametrize("documented", [*EXPORTED, *METHODS.values()], ids=lambda f: f.__qualname__)
def test_parameters_and_results_are_documented(documented):
    signature = inspect.signature(documented)
    assert documented_parameters(documented) == set(signature.parameters) - {"self"}
    if inspect.isclass(documented):
        assert "n_features_in_ : int" in section(documented, "Attributes")
    elif signature.return_annotation is not None:
        assert section(documented, "Returns")


@pytest.mark.parametrize("documented", EXPORTED, ids=gauss_cli.__all__)
def test_examples_print_what_they_show(documented):
    examples = section(documented, "Examples")
    test = doctest.DocTestParser().get_doctest(examples, {}, documented.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0
    assert failed == 0
