"""Templates that a stranger may have written: a small part of Jinja, with a meter on every expression."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from kess.errors import KessError
from kess.text import did_you_mean, listing, one_line

# What one rendering may use: expressions evaluated, and the characters of all their values together.
MAX_STEPS = 100_000
MAX_CHARS = 30_000_000
# Each pass of a loop resets its variables, which the meter does not see.
MAX_OWN_VARIABLES = 100

# None of these makes a value much larger than what it is given, so metering values bounds time and memory.
_SYNTAX = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.For, nodes.Assign, nodes.CondExpr),
    *(nodes.Name, nodes.Const, nodes.List, nodes.Tuple, nodes.Getattr, nodes.Getitem, nodes.Slice),
    *(nodes.Filter, nodes.Test, nodes.Keyword, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Concat, nodes.Add, nodes.Sub, nodes.Neg),
)
_FILTERS = ("capitalize", "default", "first", "last", "length", "lower", "upper")
_TESTS = ("defined", "undefined", "none")
_LOOP_FIELDS = ("index", "index0", "revindex", "first", "last", "length")
_SPELT = {
    "Call": "a call",
    "Mul": "*",
    "Pow": "**",
    "Mod": "%",
    "Div": "/",
    "FloorDiv": "//",
    "FromImport": "import",
    "AssignBlock": "a set block",
    "CallBlock": "a call block",
    "FilterBlock": "a filter block",
    "NSRef": "a namespace",
    "Scope": "autoescape",
}
# No template can spell this name, so none can replace the meter or call it.
_METER = "the meter"


@dataclass(frozen=True)
class Uses:
    """Variables and fields by the line of their first use. `shown` are those that are written or looped over."""

    variables: Mapping[str, int]
    fields: Mapping[str, int]
    shown: frozenset[str]


class Sandbox(ImmutableSandboxedEnvironment):
    """`place` is the file's name, for messages."""

    def __init__(self, **filters: Callable[..., str]) -> None:
        super().__init__(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False)
        self.globals.clear()
        self.filters = {name: self.filters[name] for name in _FILTERS} | filters
        self.filters |= {"join": _join, "trim": _trim, _METER: _metered}

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Data only: no method of any value is within reach."""
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        if isinstance(obj, LoopContext) and attribute in _LOOP_FIELDS:
            return getattr(obj, attribute)
        if is_dataclass(obj) and any(field.name == attribute for field in fields(obj)):
            return getattr(obj, attribute)
        return self.undefined(obj=obj, name=attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return self.getattr(obj, argument) if isinstance(argument, str) else super().getitem(obj, argument)

    def admit(self, source: str, place: str) -> tuple[Template, Uses]:
        """Raises KessError for a template that is wrong or reaches for more than it may have."""
        try:
            tree = self.parse(source)
            for node in tree.find_all(nodes.Node):
                if fault := self._fault(node):
                    raise KessError(f"{place}, line {node.lineno or 1}: {fault}")
            stored = [name for name in tree.find_all(nodes.Name) if name.ctx == "store"]
            if extra := stored[MAX_OWN_VARIABLES:]:
                raise KessError(
                    f"{place}, line {extra[0].lineno}: variables are set over {MAX_OWN_VARIABLES} times. Set fewer."
                )
            uses = _uses(tree)
            return self.from_string(_Metering().visit(tree).set_environment(self)), uses
        except TemplateSyntaxError as error:
            raise KessError(
                f"{place}, line {error.lineno}: {one_line(error.message or '', 300).rstrip('.')}. Mend the tag, "
                "or put text that only looks like one between {% raw %} and {% endraw %}."
            ) from None
        except (RecursionError, MemoryError, SyntaxError, ValueError):
            raise KessError(
                f"{place} nests too deeply or is too intricate to compile. Simplify it."
            ) from None

    def _fault(self, node: nodes.Node) -> str:
        kind = type(node).__name__
        if isinstance(node, nodes.Filter) and node.name not in self.filters:
            known = sorted(self.filters.keys() - {_METER})
            hint = did_you_mean(node.name, known) or f" Use {listing(known, 'or')}."
            return f"a prompt has no filter {node.name}.{hint}"
        if isinstance(node, nodes.Test) and node.name not in _TESTS:
            return f"a prompt has no test {node.name}. Use {listing(_TESTS, 'or')}."
        if isinstance(node, nodes.Const) and any("\ud800" <= char <= "\udfff" for char in str(node.value)):
            return "half of a surrogate pair is no text. Write the character itself."
        if not isinstance(node, _SYNTAX):
            used = _SPELT.get(kind, kind.lower())
        elif isinstance(node, nodes.For) and node.recursive:
            used = "a recursive loop"
        elif isinstance(node, nodes.Name) and node.name == "self":
            used = "self"
        elif isinstance(node, nodes.Getattr) and node.attr.startswith("_"):
            used = f".{node.attr}"
        else:
            return ""
        return f"a prompt may not use {used}. Keep to text, variables, filters, if, for and set."


def render(template: Template, values: Mapping[str, Any], place: str) -> str:
    meter = _Meter()
    try:
        return template.render({**values, _METER: meter})
    except Exception as error:
        # Any operation may meet a value of the wrong type, and each has an error of its own for that.
        raise KessError(
            f"{place}, line {meter.line}: {one_line(str(error), 300).rstrip('.')}. Mend the template."
        ) from None


@dataclass
class _Meter:
    line: int = 1
    steps: int = 0
    chars: int = 0

    def charge(self, chars: int) -> None:
        self.steps += 1
        self.chars += chars
        if self.steps > MAX_STEPS or self.chars > MAX_CHARS:
            raise KessError(
                f"it loops or repeats too much, past {MAX_STEPS:,} steps or {MAX_CHARS:,} characters"
            )


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            # A pass through an empty body evaluates nothing, and must cost a step all the same.
            node.body.insert(0, nodes.ExprStmt(_wrapped(nodes.Const("", lineno=node.lineno))))
        is_value = isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice)
        return _wrapped(node) if is_value and getattr(node, "ctx", "load") == "load" else node


def _wrapped(node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, _METER, [nodes.Const(node.lineno)], [], None, None, lineno=node.lineno)


@pass_context
def _metered(context: Context, value: Any, line: int) -> Any:
    meter = context[_METER]
    meter.line = line
    meter.charge(0 if isinstance(value, Undefined) else len(str(value)))
    return value


@pass_context
def _join(context: Context, items: Iterable[Any], separator: str = "") -> str:
    parts = []
    for item in items:
        # Charged first, since this one result can be the product of two sizes.
        context[_METER].charge(len(separator))
        parts.append(str(item))
    return separator.join(parts)


def _trim(text: str) -> str:
    return str(text).strip()


def _uses(tree: nodes.Template) -> Uses:
    free = meta.find_undeclared_variables(tree)
    names = [name for name in tree.find_all(nodes.Name) if name.name in free and name.ctx == "load"]
    # Jinja also counts as free a name that only some branches set.
    own = {name.name for assign in tree.find_all(nodes.Assign) for name in _names([assign.target])}
    attributes = [field for field in tree.find_all(nodes.Getattr) if field.attr not in _LOOP_FIELDS]
    shown = [
        *tree.find_all(nodes.Output),
        *(loop.iter for loop in tree.find_all(nodes.For)),
        *(assign.node for assign in tree.find_all(nodes.Assign)),
    ]
    return Uses(
        {name.name: name.lineno for name in reversed(names) if name.name not in own},
        {field.attr: field.lineno for field in reversed(attributes)},
        frozenset(name.name for name in _names(shown)) & free,
    )


def _names(roots: Sequence[nodes.Node]) -> Iterator[nodes.Name]:
    for root in roots:
        yield from [root] if isinstance(root, nodes.Name) else root.find_all(nodes.Name)
