import json
from importlib.resources import files

from kess.audit.outlines import outline_of
from kess.deliberation import protocols


def test_the_config_takes_the_settings_that_the_protocols_declare():
    schema = json.loads((files("kess") / "schemas/config.json").read_text(encoding="utf-8"))
    tables = schema["properties"]["protocols"]["properties"]
    for name in protocols.PROTOCOLS:
        # A frame comes from --frame, and not from the config.
        declared = protocols.traits_of(name).settings.keys() - {"frame"}
        assert declared == tables.get(name, {}).get("properties", {}).keys(), name


def test_the_audit_knows_each_built_in_protocol_as_it_declares_itself():
    for name in protocols.PROTOCOLS:
        outline, traits = outline_of(name), protocols.traits_of(name)
        assert outline.built_in, name
        assert (outline.has_roles, outline.has_framings) == (traits.has_roles, traits.has_framings), name


def test_an_unknown_name_has_the_default_traits():
    assert protocols.traits_of("premortem") == protocols.traits_of(None) == protocols.Traits()
