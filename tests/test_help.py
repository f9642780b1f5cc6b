"""`help()` explains each public call."""

import inspect
import re

import pytest

import firth
import firth.report
import firth.sklearn

# Their arguments are not for users: `read`, `train` and `load` make these.
MADE_BY_FIRTH = (firth.Corpus, firth.Counts, firth.Tagger)
INTERNAL = {"encode", "to_json", "from_json"}


def public_calls():
    for module in (firth, firth.report, firth.sklearn):
        for value in (getattr(module, name) for name in module.__all__):
            if inspect.isfunction(value):
                yield value
            elif inspect.isclass(value) and not issubclass(value, Exception):
                yield from [value] * (value not in MADE_BY_FIRTH)
                for name, member in inspect.getmembers(value, inspect.isroutine):
                    ours = str(getattr(member, "__module__", "")).startswith("firth")
                    if ours and name[0] != "_" and name not in INTERNAL:
                        yield member


@pytest.mark.parametrize("call", list(public_calls()), ids=lambda call: call.__qualname__)
def test_the_help_names_every_parameter(call):
    parts = [call, call.__init__] if inspect.isclass(call) else [call]
    prose = " ".join((part.__doc__ or "").partition(">>>")[0] for part in parts)
    assert call.__doc__
    assert set(inspect.signature(call).parameters) - {"self", *re.findall(r"\w+", prose)} == set()
