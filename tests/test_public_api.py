"""Documentation of the public names, beyond what ruff checks."""

import inspect

import pytest

import betabayes

PUBLIC_OBJECTS = {name: getattr(betabayes, name) for name in betabayes.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC_OBJECTS.items() if not inspect.isclass(value)}
# These implement internal protocols, which CONTRIBUTING.md describes.
PROTOCOL_METHODS = {"prepare_plot", "to_document", "to_report"}


def list_public_methods(cls):
    return {
        name: method
        for name, method in inspect.getmembers(cls, callable)
        if not name.startswith("_")
        and name not in PROTOCOL_METHODS
        and (getattr(method, "__module__", None) or "").startswith("betabayes")
    }


def list_undocumented_parameters(function):
    docstring = inspect.getdoc(function) or ""
    section = docstring.partition("Parameters\n----------\n")[2]
    documented = {
        name.strip("*, ") for line in section.splitlines() if line[:1] != " " for name in line.split()
    }
    return [name for name in inspect.signature(function).parameters if name not in {"self", *documented}]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_documents_parameters_result_and_example(name):
    docstring = inspect.getdoc(FUNCTIONS[name])
    assert list_undocumented_parameters(FUNCTIONS[name]) == []
    assert "Returns\n-------\n" in docstring or inspect.signature(FUNCTIONS[name]).return_annotation is None
    assert ">>> " in docstring


@pytest.mark.parametrize("name", sorted(PUBLIC_OBJECTS.keys() - FUNCTIONS.keys()))
def test_methods_document_parameters(name):
    methods = list_public_methods(PUBLIC_OBJECTS[name])
    undocumented = {name: list_undocumented_parameters(method) for name, method in methods.items()}
    assert {name: parameters for name, parameters in undocumented.items() if parameters} == {}
