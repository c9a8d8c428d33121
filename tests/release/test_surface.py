"""What programs rely on: the Python API, commands, JSON, file formats, prompts, variables and MCP tools.

surface.txt has one line for each. A line that was released is never removed or changed; a new one is added by hand.
"""

import dataclasses
import inspect
import json
import re
import tomllib
import typing
from pathlib import Path

import click
import frontmatter
import reference

import kess
from kess import plugins, schemas
from kess.deliberation import prompts, protocols
from kess.record import minutes, receipts, runlog
from kess.views.tables import TABLES

PINNED = Path(__file__).with_name("surface.txt").read_text().splitlines()
SOURCE, DOCS = Path(kess.__file__).parent, Path(__file__).parents[2] / "docs"
# Of the engine's own classes, only these members are promised, and of `Table.ask` these parameters.
PROMISED = {
    "Seat": ("id", "name", "lens"),
    "Turn": ("seat", "text", "spoke"),
    "Synthesis": (),
    "Message": ("role", "content"),
    "Usage": ("input", "output", "cache_read", "cache_write"),
    "ask": ("seat", "prompt", "turn", "sees", "blinded", "values"),
    "Plan": ("question", "orchestrator", "agents"),
    "Table": ("plan", "ask", "together"),
    "Minutes": ("turns", "judge", "synthesis"),
    "Request": ("system", "messages", "max_tokens", "effort", "schema"),
    "Reply": ("text", "served", "stop", "usage"),
}
# A plugin makes these. Every other class is made by kess, and its constructor is not promised.
MADE = ("CallError", "Minutes", "Protocol", "Reply", "Usage")
REPORTS = [
    "status --since 2020-01-01",
    "brief",
    "show do-we-hire-a-porter",
    "search porter",
    "positions",
    "track",
    "cite do-we-hire-a-porter#vera-1-1",
    "export",
    "verify",
    "thread list",
    "proposal list",
    "doctor",
    "site build",
    "schedule cron",
    "run --dry-run",
    "run",
    "ask Why?",
    "probe do-we-hire-a-porter --dry-run",
    "replay do-we-hire-a-porter",
    "compare do-we-hire-a-porter",
    "compare --all",
    "eval quiz.jsonl --recorded",
    "correct sundays Wrong.",
    "resolve sundays Settled.",
    "thread add Later?",
    "thread drop later",
    "pause",
    "unpause",
    "init",
]
# These map an arm's name to a value.
BY_NAME = {"right", "accuracy", "intervals", "differences", "tokens", "costs_usd", "ungradable", "synthesis"}


def compare(kind, found):
    pinned, found = (
        {line for line in PINNED if line.startswith(f"{kind} ")},
        {f"{kind} {each}" for each in found},
    )
    assert sorted(pinned - found) == [], "This was released, and must stay."
    assert found == pinned, "Add to surface.txt:\n" + "\n".join(sorted(found - pinned))


def parameters(name, function, promised=None):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self" and each.name in (promised or [each.name]):
            where = place if each.kind <= each.POSITIONAL_OR_KEYWORD else each.kind.description
            needed = each.default is each.empty and each.kind != each.VAR_KEYWORD
            yield f"{name}({each.name}) {where}{' required' * needed}"


def members(full, kind, public):
    """Also those of the values that it holds, whose classes have no public name."""
    hints = typing.get_type_hints(kind)
    for member in dict.fromkeys([*hints, *vars(kind)]):
        if not member.startswith("_") and member in PROMISED.get(kind.__name__, [member]):
            yield (name := f"{full}.{member}")
            if inspect.isfunction(method := vars(kind).get(member)):
                yield from parameters(
                    name, method, PROMISED.get(member) if kind.__name__ == "Table" else None
                )
            for inner in (hints.get(member), *typing.get_args(hints.get(member))):
                if dataclasses.is_dataclass(inner) and inner not in public:
                    yield from members(name, inner, public)


def python(prefix, module):
    public = [getattr(module, name) for name in module.__all__]
    for name, value in zip(module.__all__, public, strict=True):
        yield (full := f"{prefix}.{name}")
        if inspect.isfunction(value) or name in MADE:
            yield from parameters(full, value, PROMISED.get(name))
        if inspect.isclass(value):
            yield from members(full, value, public)


def declared(path, schema):
    """Each key of a JSON Schema, and each word that it may hold."""
    for word in filter(None, schema.get("enum", ())):
        yield f"{path} = {word}"
    for key, inner in (schema.get("$defs", {}) | schema.get("properties", {})).items():
        yield from [f"{path}.{key}"] * (key in schema.get("properties", {}))
        yield from declared(f"{path}.{key}", inner)
    for keyword, mark in (("items", "[]"), ("additionalProperties", ".*"), ("then", ""), ("else", "")):
        if isinstance(schema.get(keyword), dict):
            yield from declared(path + mark, schema[keyword])


def formats():
    names = sorted(each.stem for each in SOURCE.glob("schemas/*.json"))
    return [line for name in names for line in declared(name, schemas.load(name))]


def undeclared(path, value, schema, root):
    """An object whose schema names no key at all, such as a tool's arguments, is free."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    for each in value if isinstance(value, list) else ():
        yield from undeclared(f"{path}[]", each, schema.get("items", {}), root)
    known, other = schema.get("properties", {}), schema.get("additionalProperties")
    for key, each in value.items() if isinstance(value, dict) else ():
        if known and key not in known:
            yield f"{path}.{key}"
        yield from undeclared(f"{path}.{key}", each, known.get(key) or other or {}, root)


def keys(path, value):
    for each in value if isinstance(value, list) else ():
        yield from keys(f"{path}[]", each)
    for key, each in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        is_by_seat = path.endswith(".changed") and key == "stances"
        if not (is_by_seat or (path.startswith("eval") and key in BY_NAME)):
            yield from keys(f"{path}.{key}", each)


def test_the_python_api():
    keywords = (
        f"kess.Record.ask/run(**{name})" for name in inspect.getmodule(kess.Record).How.__annotations__
    )
    groups = (f"entry point {group}" for group in (plugins.PROTOCOLS, plugins.PROVIDERS))
    compare("python", [*python("kess", kess), *python("kess.extend", kess.extend), *keywords, *groups])


def test_outcomes_protocols_and_variables():
    names = typing.get_args(typing.get_type_hints(kess.Outcome)["outcome"])
    compare("outcome", (f"{name} {kess.Outcome(name).exit_code}" for name in names))
    compare("protocol", protocols.PROTOCOLS)
    source = "".join(each.read_text(encoding="utf-8") for each in SOURCE.rglob("*.py"))
    compare("variable", re.findall(r"\bKESS_[A-Z0-9_]*[A-Z]\b", source))


def test_the_prompts():
    """An override that names a prompt or a variable that is gone would stop every run of its record."""
    found = []
    for name in set(map(prompts.name_of, prompts.packaged())):
        own = prompts.Prompts().variables(name) - {"question", "notes", "seen", "brief"}
        found += [name, *(f"{name} {word}" for word in own)]
    compare("prompt", found)


def test_the_mcp_tools():
    from kess.mcp_server import Tools

    tools = {name: each for name, each in vars(Tools).items() if not name.startswith("_") and callable(each)}
    taken = (f"{name} {each}" for name in tools for each in inspect.signature(tools[name]).parameters)
    compare("mcp", (each for each in taken if not each.endswith((" self", " context"))))


def test_the_formats_are_pinned_and_documented():
    compare("format", formats())
    manual = "".join(each.read_text(encoding="utf-8") for each in DOCS.glob("*.md"))
    record = (DOCS / "record.md").read_text(encoding="utf-8")
    for path in (line for line in formats() if " = " not in line):
        page, key = manual if path.startswith(("config", "frame")) else record, path.rpartition(".")[2]
        assert re.search(rf"[`.\[]{key}[`.\]]|\b{key} = ", page), path


def test_every_key_that_is_written_is_in_its_schema():
    frozen, kinds = Path(__file__).with_name("format-1"), schemas.load("receipt")["$defs"]
    written = [("config", tomllib.loads((frozen / "kess.toml").read_text(encoding="utf-8")))]
    for name, pattern in (("log", "state/log/*/*"), ("pause", "state/pauses/*")):
        written += [(name, json.loads(each.read_bytes())) for each in frozen.glob(pattern)]
    for name, home in (
        ("conversation", "c*/*"),
        ("correction", "c*/*/corrections"),
        ("proposal", "proposals"),
    ):
        written += [(name, frontmatter.load(each).metadata) for each in frozen.glob(f"{home}/*.md")]
    for file in frozen.glob("c*/*/receipts/*"):
        written += [(line["kind"], line) for line in map(json.loads, file.read_bytes().splitlines())]
    # That record is never written again, so a key that is added later shows only in its class.
    classes = {
        "call": receipts.Call,
        "tool": receipts.ToolUse,
        "result": receipts.Result,
        "log": runlog.Entry,
    }
    written += [(name, dict.fromkeys(kind.__annotations__)) for name, kind in classes.items()]
    written += [("plan", dict.fromkeys(minutes.Plan.__annotations__.keys() - {"orchestrator", "agents"}))]
    written += [("result", {"synthesis": dict.fromkeys(minutes.Synthesis.__annotations__)})]
    roots = {name: kinds.get(name) or schemas.load(name) for name in dict(written)}
    assert {
        each for name, value in written for each in undeclared(name, value, roots[name], roots[name])
    } == set()


def test_the_commands():
    found = []
    for context in reference.contexts():
        found.append(path := context.command_path)
        arguments = [each for each in context.command.params if isinstance(each, click.Argument)]
        for each in context.command.params:
            if each in arguments:
                names = [f"argument {arguments.index(each) + 1}{' required' * each.required}"]
            else:
                names = [name + " VALUE" * (not each.is_flag) for name in each.opts]
            choices = [f"{names[0]} = {choice}" for choice in getattr(each.type, "choices", ())]
            found += [f"{path} {name}" for name in (*names, *choices)]
    # An argument that has become optional still takes all that it took.
    relaxed = [line for line in found if f"command {line} required" in PINNED]
    compare("command", [*found, *(f"{line} required" for line in relaxed)])


def test_the_tables_are_pinned_and_documented():
    compare("column", (f"{name} {column}" for name, table in TABLES.items() for column in table.columns))
    manual = (DOCS / "tables.md").read_text(encoding="utf-8")
    parts = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", manual))
    for name, table in TABLES.items():
        first_cells = "".join(re.findall(r"(?m)^\| (`.*?) \|", parts["Shared columns"] + parts[name]))
        documented = re.findall(r"`(\w+)`", first_cells)
        assert [column for column in table.columns if documented.count(column) != 1] == [], name


def test_the_json(frozen):
    rows = (
        {"question": f"{n} + 1?", "answer": n + 1, "recorded": {"a": "A: 1", "b": "A: 2"}} for n in range(3)
    )
    frozen.write("quiz.jsonl", "\n".join(map(json.dumps, rows)))
    frozen.wire.models = {"kess", "maren", "vera", "pip"}
    found = []
    for command in REPORTS:
        words = command.split()
        name = " ".join(words[: 1 + (words[0] in ("thread", "proposal", "site"))])
        for line in frozen.kess(*words, "--json").stdout.splitlines():
            found += keys(f"{name} ", json.loads(line))
    compare("json", found)
