"""Print the source files that define a public name or one of its base classes, for the docstring lint."""

import inspect

import betabayes

public_objects = [inspect.unwrap(getattr(betabayes, name)) for name in betabayes.__all__]
definitions = [base for value in public_objects for base in getattr(value, "__mro__", [value])]
paths = {inspect.getfile(value) for value in definitions if value.__module__.startswith("betabayes.")}
print(*sorted(paths), sep="\n")
