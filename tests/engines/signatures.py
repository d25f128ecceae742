"""Check a call against the signatures that a compiled binding prints in its docstrings."""

import functools
import re

# Beside these, an argument must be a stand-in that is named as the class in the signature.
PLAIN_TYPES = {
    "object": lambda value: True,
    "Buffer": lambda value: isinstance(value, bytes | memoryview),
    "SupportsInt": lambda value: isinstance(value, int),
}


def overloads(function):
    """Each overload's parameters, as (name, type, required)."""
    for text in re.findall(rf"^(?:\d+\. )?{function.__name__}\((.*)\) -> ", function.__doc__, re.MULTILINE):
        if ": " in text:  # pybind11 writes `name: type = default`
            found = re.findall(r"(\w+): ([\w.]+)[^,=]*(=?)", text)
        else:  # Boost writes `(type)name=default`
            found = [(name, kind, default) for kind, name, default in re.findall(r"\((\w+)\)(\w+)(=?)", text)]
        yield [(name, kind.rpartition(".")[2], not default) for name, kind, default in found]


def check_call(function, arguments, keywords):
    def fits(value, kind):
        return PLAIN_TYPES[kind](value) if kind in PLAIN_TYPES else kind in [c.__name__ for c in type(value).__mro__]

    for parameters in overloads(function):
        given = dict(zip([name for name, _, _ in parameters], arguments, strict=False)) | keywords
        if len(given) != len(arguments) + len(keywords) or given.keys() - {name for name, _, _ in parameters}:
            continue
        if all(fits(given[name], kind) if name in given else not required for name, kind, required in parameters):
            return
    raise TypeError(f"no overload takes {arguments} {keywords}:\n{function.__doc__}")


def like(bindings):
    """Decorate a stand-in for the function or class of the same name in `bindings`, or in None to check nothing."""

    def checked(stand_in, real):
        @functools.wraps(stand_in)
        def call(*arguments, **keywords):
            check_call(real, arguments, keywords)
            return stand_in(*arguments, **keywords)

        return call

    def decorate(stand_in):
        if bindings is None:
            return stand_in
        real = getattr(bindings, stand_in.__name__)
        if not isinstance(stand_in, type):
            return checked(stand_in, real)
        for name, member in list(vars(stand_in).items()):
            if isinstance(member, staticmethod):
                setattr(stand_in, name, staticmethod(checked(member.__func__, getattr(real, name))))
            elif callable(member):
                setattr(stand_in, name, checked(member, getattr(real, name)))
            elif not name.startswith("_"):
                assert hasattr(real, name), f"{real} has no {name}"
        return stand_in

    return decorate
