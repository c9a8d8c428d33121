"""kess.toml, validated once into frozen values."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import PurePosixPath
from typing import Any

from kess import schemas, site_folder, syntax
from kess.errors import KessError
from kess.text import did_you_mean, listing, one_line, printable, slug

FILE = "kess.toml"
# The default max_tokens of a provider that is not built in.
OWN_SERVER_TOKENS = 4096
# A speaker of such a name or id would pass for a section of the conversation.
_RESERVED = ("question", "position", "dissent", "synthesis", "sources")
_LENSES = (
    "first principles: what does the question assume?",
    "evidence and consequences: what would it cost, what would fail?",
    "the plain view from outside",
    "the people affected: who gains, who pays, who was not asked?",
    "the long run: what is hard to undo?",
)

log = logging.getLogger("kess")


@dataclass(frozen=True)
class Seat:
    id: str
    name: str
    model: str
    lens: str = ""
    max_tokens: int | None = None
    effort: str | None = None
    # A small model, which gets the short prompts.
    brief: bool = False
    # For a seat that is a role in a protocol: the id of the agent who plays it.
    agent: str = ""
    # A standing character, which only this seat is told.
    persona: str = ""
    # How many tokens its model holds, where the config says so.
    window: int | None = None

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def is_person(self) -> bool:
        return self.provider == "person"


@dataclass(frozen=True)
class Caps:
    per_run_usd: float = 2.0
    per_day_usd: float = 5.0
    per_month_usd: float = 50.0


_CAPS = [cap.name for cap in fields(Caps)]


@dataclass(frozen=True)
class Config:
    id: str
    name: str
    orchestrator: Seat
    agents: tuple[Seat, ...]
    caps: Caps
    # What a person should be told of keys that kess does not know.
    doubts: tuple[str, ...]
    timeout_seconds: float
    calls_per_provider: int
    prices: Mapping[str, Mapping[str, float]]
    servers: Mapping[str, str]
    questions_per_week: int
    remote: str | None
    claim_minutes: float
    # The name of the collective that this one was forked from.
    parent: str | None
    parent_id: str | None
    protocols: Mapping[str, Mapping[str, Any]]
    memory: str
    catalog: str | None
    catalog_commit: str | None
    site_url: str
    site_attachments: bool
    # None where the config does not say.
    right_of_reply: bool | None
    track_record: bool
    tracker: str
    # The protocol for each label.
    labels: Mapping[str, str]
    deliver: tuple[str, ...]
    repository: str
    repositories: tuple[str, ...]
    wait: str
    # Paths and patterns from the record's root, as typed: kess.git.tracked decides what they may match.
    documents: tuple[str, ...]
    folders: tuple[str, ...]
    site_folder: str


def parse(text: str) -> Config:
    raw = syntax.from_toml(text, FILE)
    schemas.refuse_newer(raw, FILE)
    doubts = _report_unknown_keys(raw)
    raw = _tidied(raw, schemas.load("config"))
    schemas.require(raw, "config", FILE)

    orchestrator = _seat({"name": "Kess", **raw["orchestrator"]}, "kess", "")
    if orchestrator.persona:
        log.warning("%s: the orchestrator's persona is passed over, since a judge has none.", FILE)
        orchestrator = replace(orchestrator, persona="")
    agents = tuple(
        _seat(agent, f"agent{n + 1}", _LENSES[n % len(_LENSES)]) for n, agent in enumerate(raw["agents"])
    )
    _require_distinct([orchestrator, *agents])
    if "claude-code" in raw.get("providers", {}):
        orchestrator, agents = _on_own_server(orchestrator), tuple(map(_on_own_server, agents))
    deliberation = raw.get("deliberation", {})
    tickets = raw.get("tickets", {})
    delivery = raw.get("delivery", {})
    ways = delivery.get("to", ())
    config = Config(
        id=raw.get("id", ""),
        name=one_line(raw.get("name", "")) or "A kess collective",
        orchestrator=orchestrator,
        agents=agents,
        caps=Caps(**raw.get("budget", {})),
        doubts=doubts,
        timeout_seconds=deliberation.get("timeout_seconds", 600),
        calls_per_provider=deliberation.get("calls_per_provider", 8),
        prices={_model(name): price for name, price in raw.get("prices", {}).items()},
        servers={name: table["base_url"] for name, table in raw.get("providers", {}).items()},
        # Kess spends nothing on its own initiative unless the config asks for it.
        questions_per_week=raw.get("autonomy", {}).get("questions_per_week", 0),
        remote=raw.get("sync", {}).get("remote"),
        claim_minutes=raw.get("sync", {}).get("claim_minutes", 60),
        parent=raw.get("parent", {}).get("name"),
        parent_id=raw.get("parent", {}).get("id"),
        protocols=raw.get("protocols", {}),
        memory=raw.get("memory", {}).get("source", "record"),
        catalog=raw.get("prompts", {}).get("catalog"),
        catalog_commit=raw.get("prompts", {}).get("commit"),
        right_of_reply=deliberation.get("right_of_reply"),
        track_record=deliberation.get("track_record", False),
        tracker=tickets.get("tracker", ""),
        labels=tickets.get("labels", {}),
        deliver=(ways,) if isinstance(ways, str) else tuple(ways),
        repository=delivery.get("repository", ""),
        repositories=tuple(delivery.get("also", ())),
        wait=delivery.get("wait", ""),
        site_url=raw.get("site", {}).get("url", ""),
        site_attachments=raw.get("site", {}).get("attachments", False),
        documents=_paths(raw.get("documents", {}).get("paths", [])),
        folders=_paths(raw.get("record", {}).get("folders", [])),
        site_folder=_path(raw.get("site", {}).get("folder", site_folder.DEFAULT)),
    )
    site_folder.require_sound(config.site_folder, config.folders, config.documents)
    return config


def folders_and_site(text: str) -> tuple[tuple[str, ...], str]:
    """`Config.folders` and `site_folder`, for a reader that a fault in another key must neither stop nor slow."""
    raw = syntax.from_toml(text, FILE) if "folders" in text else {}
    try:
        return _paths(raw.get("record", {}).get("folders", [])), _path(
            raw.get("site", {}).get("folder", site_folder.DEFAULT)
        )
    except (AttributeError, TypeError):
        raise KessError(f"{FILE}: [record] folders and [site] folder take paths in quotes.") from None


def seated(seat: Seat, model: str, place: str) -> Seat:
    """The seat with a model from the command line in it, and none of the settings of the one before."""
    model = model_named(model, place)
    if model == seat.model:
        return seat
    return replace(
        seat, model=model, max_tokens=None, effort=None, window=None, brief=model.startswith("local/")
    )


def model_named(typed: str, place: str) -> str:
    """As `provider/name`, tidied. `place` says where it was typed, for the error."""
    model = _model(typed)
    provider, _, name = model.partition("/")
    if not (provider and name):
        raise KessError(f'{place} is "{one_line(typed, 80)}". Write provider/name, as in ollama/qwen3.5.')
    return model


def _model(typed: str) -> str:
    provider, _, name = typed.partition("/")
    return f"{provider.strip().lower()}/{name.strip()}"


def _paths(typed: str | list[str]) -> tuple[str, ...]:
    paths = [typed] if isinstance(typed, str) else typed
    return tuple(dict.fromkeys(map(_path, paths)))


def _path(typed: str) -> str:
    """Without `./` and a last slash."""
    return PurePosixPath(typed.strip()).as_posix()


def _part_for(schema: Mapping[str, Any], value: object) -> Mapping[str, Any]:
    """The part of the config's schema that applies to this value.

    That schema has one `$ref`, to a seat, and each `if` in it tells one string from a list of them.
    """
    if "$ref" in schema:
        schema = schemas.load("config")["$defs"]["seat"]
    part: Mapping[str, Any] = schema.get("then" if isinstance(value, str) else "else", schema)
    return part


def _tidied(value: Any, schema: Mapping[str, Any]) -> Any:
    """With each word from a fixed set in lower case, no spaces around a word or an address, and 3.0 as 3."""
    schema = _part_for(schema, value)
    if isinstance(value, float) and value.is_integer() and schema.get("type") == "integer":
        return int(value)
    if isinstance(value, list) and "items" in schema:
        return [_tidied(item, schema["items"]) for item in value]
    if isinstance(value, dict) and schema.get("type") == "object":
        known, other = schema.get("properties", {}), schema.get("additionalProperties", {})
        return {key: _tidied(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, str) and "enum" in schema:
        return value.strip().lower()
    if isinstance(value, str) and "pattern" in schema:
        return value.strip()
    return value


def _report_unknown_keys(raw: Mapping[str, Any]) -> tuple[str, ...]:
    """Warn of each and return the warnings, or raise for one that may be meant as a cap."""
    warnings = []
    for place, key, value, known in _unknown_keys(raw, schemas.load("config"), ""):
        message = f"{FILE}: unknown key {place}{key}."
        if _meant_as_cap(place, key, value):
            raise KessError(
                f"{message}{did_you_mean(key, known)} Caps go under [budget], as {listing(_CAPS, 'or')}, "
                "and kess does not run on a cap in doubt."
            )
        warnings.append(message + did_you_mean(key, known, 0))
        log.warning("%s", warnings[-1])
    return tuple(warnings)


def _unknown_keys(
    value: object, schema: Mapping[str, Any], place: str
) -> Iterator[tuple[str, str, object, list[str]]]:
    """Each with its place, such as `sync.`, its value, and the keys that are known there."""
    schema = _part_for(schema, value)
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _unknown_keys(item, schema["items"], f"{place[:-1]}[{index}].")
    elif isinstance(value, dict) and schema.get("type") == "object":
        known = schema.get("properties", {})
        for key, item in value.items():
            if inner := known.get(key) or schema.get("additionalProperties"):
                yield from _unknown_keys(item, inner, f"{place}{key}.")
            else:
                yield place, key, item, list(known)


def _meant_as_cap(place: str, key: str, value: object) -> bool:
    """True for any key under [budget], a misspelt [budget], and a cap under another name or heading."""
    if place == "budget.":
        return True
    inner_keys = list(value) if isinstance(value, dict) else []
    for word in [key, *inner_keys]:
        if did_you_mean(word, ["budget", *_CAPS], 0.8):
            return True
        if not place and re.search(r"budget|spend|usd|^per_(run|day|month)", syntax.spelt(word)):
            return True
    return False


def _seat(table: Mapping[str, Any], fallback_id: str, fallback_lens: str) -> Seat:
    name = unicodedata.normalize("NFC", one_line(table["name"]))
    model = table["model"].strip()
    provider, _, model_name = _model(model).partition("/")
    if not name:
        raise KessError(f"{FILE}: a seat has a blank name. Give it one.")
    if not (provider and model_name) or provider == "person":
        raise KessError(
            f'{FILE}: the model of {name} is "{model}". Write provider/name, as in ollama/qwen3.5.'
        )
    from_name = slug(name, 32)
    default_id = from_name if from_name[:1].isalpha() else fallback_id
    return Seat(
        id=table.get("id") or default_id,
        name=name,
        model=_model(model),
        lens=table.get("lens", "").strip() or fallback_lens,
        max_tokens=table.get("max_tokens"),
        effort=table.get("effort"),
        brief=table.get("brief", provider == "local"),
        persona=printable(table.get("persona", "")).strip(),
        window=table.get("window"),
    )


def _on_own_server(seat: Seat) -> Seat:
    """A server that a record names claude-code keeps the token limit of any other, and not the built-in seat's."""
    if seat.provider != "claude-code":
        return seat
    return replace(seat, max_tokens=seat.max_tokens or OWN_SERVER_TOKENS)


def _require_distinct(seats: list[Seat]) -> None:
    for index, seat in enumerate(seats):
        if seat.id in _RESERVED or seat.name.casefold() in _RESERVED:
            raise KessError(f"{FILE}: {seat.name} is also a heading of every conversation. Rename the seat.")
        for other in seats[:index]:
            if seat.name.casefold() == other.name.casefold():
                raise KessError(f"{FILE}: two seats are named {seat.name}. Rename one.")
            if seat.id == other.id:
                raise KessError(
                    f"{FILE}: {other.name} and {seat.name} both have the id {seat.id}. Give one its own `id`."
                )
