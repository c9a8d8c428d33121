import re
from pathlib import Path

import kess
from kess.deliberation import protocols

SOURCE = Path(kess.__file__).parent
# A prompt's `protocol` is a public variable, and the schemas describe stored files.
EXEMPT = ("deliberation/protocols/", "prompts/", "schemas/")


def test_at_most_two_files_outside_the_protocols_name_one():
    """Any other file asks `protocols.traits_of` for what it needs to know."""
    quoted_name = re.compile(rf"""(?<!class=)(["'])({"|".join(protocols.PROTOCOLS)})\1""")
    naming = []
    for file in sorted(SOURCE.rglob("*.*")):
        name = file.relative_to(SOURCE).as_posix()
        if file.suffix == ".pyc" or name.startswith(EXEMPT):
            continue
        if quoted_name.search(file.read_text(encoding="utf-8")):
            naming.append(name)
    assert len(naming) <= 2, naming
