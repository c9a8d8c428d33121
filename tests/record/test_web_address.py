import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kess.errors import KessError
from kess.git import web_address
from kess.views import bibtex

GITHUB = "https://github.com/us/r/blob/C/a%20b.md#p"
AZURE = "?path=/a%20b.md&version=GCC&line=7&lineEnd=8&lineStartColumn=1&lineEndColumn=1&_a=contents"
DATA_CENTER = "/projects/US/repos/r/browse/a%20b.md?at=C#7"
LINKS = {
    "https://github.com/us/r": GITHUB,
    "https://me:p@ss@GitHub.com/us/r.git/?token=x": GITHUB,
    "git@github.com:us/r.git": GITHUB,
    "git@github.com-work:/us/r.git": GITHUB,
    "ssh://git@ssh.github.com:443/us/r.git": GITHUB,
    "git@gitlab.com:us/team/r.git": "https://gitlab.com/us/team/r/-/blob/C/a%20b.md#p",
    "http://gitlab.example.org:8080/us/r": "http://gitlab.example.org:8080/us/r/-/blob/C/a%20b.md#p",
    "ssh://git@codeberg.org/us/r.git": "https://codeberg.org/us/r/src/commit/C/a%20b.md#p",
    "ssh://git@forgejo.example.org:22/us/r": "https://forgejo.example.org/us/r/src/commit/C/a%20b.md#p",
    "https://me@bitbucket.org/us/r.git": "https://bitbucket.org/us/r/src/C/a%20b.md#lines-7",
    "https://bitbucket.example.org/git/scm/US/r.git": f"https://bitbucket.example.org/git{DATA_CENTER}",
    "ssh://git@bitbucket.example.org:7999/US/r.git": f"https://bitbucket.example.org{DATA_CENTER}",
    "https://us@dev.azure.com/us/A%20B/_git/r": f"https://dev.azure.com/us/A%20B/_git/r{AZURE}",
    "git@ssh.dev.azure.com:v3/us/A%20B/r": f"https://dev.azure.com/us/A%20B/_git/r{AZURE}",
    "us@vs-ssh.visualstudio.com:v3/us/p/r": f"https://dev.azure.com/us/p/_git/r{AZURE}",
    "https://us.visualstudio.com/p/_git/r": f"https://us.visualstudio.com/p/_git/r{AZURE}",
    "git@example.org:us/r.git": None,
}


def test_each_forge_has_its_own_shape_of_link():
    assert {url: web_address.parse(url).file("C", "a b.md", "p", 7) for url in LINKS} == LINKS
    with pytest.raises(KessError, match="github, gitlab"):
        web_address.parse("git@example.org:us/r.git", "hub")


def test_a_folder_or_a_doubtful_address_has_no_pages():
    folders = ["", "/srv/r.git", "../a:b", "C:\\r", "file:///srv/r", "ext::ssh host", "https://github.com"]
    passwords = ["https://me:12/ss@github.com/us/r", "https://me:12/s#s@github.com/us/r"]
    assert [url for url in folders + passwords if web_address.parse(url, "github")] == []


@given(st.text('\\{}#$%&_~^@"`,=-\n aé'))
def test_no_text_leaves_its_bibtex_field(text):
    lines = bibtex.entry("key", text, text, "", None, {"note": f"A {text}"}).split("\n")
    assert len(lines) == 5
    for line in lines[1:-1]:
        value = re.sub(r"\\[#$%&_]|\\text[a-z]+\{\}|\{\}", "", line.partition(" = ")[2])
        assert re.fullmatch(r"(\{\{[^\\{}#$%&_~^]*\}\}|\{[^\\{}#$%&_~^]*\}),", value)
