"""Formatting of the command lines that messages suggest, for a POSIX shell or PowerShell."""

import re
from collections.abc import Iterable
from typing import NamedTuple
lazy import shlex


class CommandFormatter(NamedTuple):
    """Formats the commands that messages suggest, quoted so that they run as printed."""

    launch_command: tuple[str, ...]
    config_path: str | None  # None if the program finds the config without --config
    is_powershell: bool

    def format_command(self, *arguments: object, labels: Iterable[str] = (), options: Iterable[object] = ()) -> str:
        """Return a command line with `arguments`, `labels` and `options`, and with --config if `config_path` is set."""
        labels = list(labels)
        options = [*options, *(["--config", self.config_path] if self.config_path else [])]
        if any(label.startswith("-") for label in labels):
            return self.format_command_line(*arguments, *options, "--", *labels)
        return self.format_command_line(*arguments, *labels, *options)

    def format_record_command(self, event: str, *labels: str, day: object = None) -> str:
        """Return the `record` command for `event` and `labels`, with --date unless `day` is None."""
        return self.format_command("record", event, labels=labels, options=["--date", day] if day else [])

    def format_command_line(self, *arguments: object) -> str:
        """Return `launch_command` followed by exactly `arguments`, each quoted."""
        command_line = " ".join(self._quote_argument(str(word)) for word in (*self.launch_command, *arguments))
        needs_call_operator = self.is_powershell and command_line[0] in "\"'"
        return f"& {command_line}" if needs_call_operator else command_line

    def _quote_argument(self, argument: str) -> str:
        if not self.is_powershell:
            return shlex.quote(argument)
        is_split_by_powershell = re.fullmatch(r"-\w*[.:].*", argument)
        if re.fullmatch(r"[\w.:\\/-]+", argument) and not is_split_by_powershell:
            return argument
        if not re.search('[$`"\u201c-\u201e]', argument):  # double quotes also work in the Command Prompt
            return f'"{argument}"'
        # PowerShell also ends a string at a typographic quote. A quote is escaped by doubling it.
        return "'{}'".format(re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", argument))


DEFAULT_COMMAND_FORMATTER = CommandFormatter(("hanoi-rotation",), config_path=None, is_powershell=False)
