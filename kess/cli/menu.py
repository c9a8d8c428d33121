"""The table of commands. Each is imported only when it is called, so that no command waits for the others."""

from importlib import import_module

import click

from kess.text import did_you_mean

# By their heading in `kess --help`: each command, and the module of kess.cli that has a function of that name.
SECTIONS = {
    "Run": {
        "init": "setup",
        "doctor": "setup",
        "ask": "run",
        "run": "run",
        "watch": "schedule",
        "schedule": "schedule",
        "sync": "sync",
    },
    "Steer": {
        "serve": "serve",
        "thread": "steer",
        "proposal": "amend",
        "track": "track",
        "pause": "steer",
        "unpause": "steer",
        "correct": "amend",
        "resolve": "amend",
        "retract": "amend",
        "annotate": "annotate",
    },
    "Read": {
        "status": "status",
        "brief": "consult",
        "show": "read",
        "search": "search",
        "positions": "consult",
        "why": "why",
        "cite": "consult",
        "export": "export",
        "site": "site",
        "mcp": "mcp",
    },
    "Scrutinise": {
        "verify": "verify",
        "replay": "run",
        "compare": "compare",
        "probe": "probe",
        "eval": "evaluate",
    },
    "Shell": {"completion": "completion"},
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Menu(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command {cmd_name}.{did_you_mean(cmd_name, _MODULES)}")
        return _load(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, names in SECTIONS.items():
            rows = [(name.ljust(width), _load(name).get_short_help_str(120)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _load(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"kess.cli.{_MODULES[name]}"), name)
    return command
