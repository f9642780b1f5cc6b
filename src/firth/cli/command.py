"""What every command does with its arguments, beyond what Typer does."""

import sys
from typing import Any

from typer.core import TyperCommand, TyperOption

from firth.cli import windows
from firth.errors import FirthError

# The names in `--help` of what takes several paths. A text or a word is never a pattern.
_PATHS = {"INPUT", "PATH", "COUNTS", "FILE"}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._refuse_repeats(ctx, list(args))
        rest = super().parse_args(ctx, args)
        if sys.platform == "win32":
            self._expand_patterns(ctx.params)
        return rest

    def _refuse_repeats(self, ctx: Any, args: list[str]) -> None:
        """Typer would keep an option's last value, and drop the others without a word."""
        options = (each for each in self.params if isinstance(each, TyperOption))
        single = [each for each in options if not (each.multiple or each.is_flag)]
        parser = self.make_parser(ctx)
        for each in single:
            parser.add_option(each, each.opts, each.name, action="append")
        given, _, _ = parser.parse_args(args)
        for each in single:
            if (count := len(set(given.get(each.name, ())))) > 1:
                flag = max(each.opts, key=len)
                raise FirthError(f"{flag} takes one value, and was given {count}. Keep one.")

    def _expand_patterns(self, values: dict[str, Any]) -> None:
        for each in self.params:
            given = values.get(each.name)
            if isinstance(given, list | tuple) and (each.metavar or "").rstrip(".") in _PATHS:
                found = [type(one)(path) for one in given for path in windows.expanded(str(one))]
                values[each.name] = type(given)(found)
