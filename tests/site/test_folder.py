"""`[site] folder`: the site elsewhere, what the key may be, and what becomes of the old folder."""

import json
import re
import shutil

import pytest
from clones import Hub, commit

from kess import config
from kess.errors import KessError

THEIRS = {"site/index.html": "Our product.", "site/conversations/faq.html": "Ours too."}


def move_site(record, name, committed=True):
    text = re.sub(r"\n\[site\]\nfolder = .*\n", "", record.read("kess.toml"))
    record.write("kess.toml", text + (f"\n[site]\nfolder = {json.dumps(name)}\n" if name else ""))
    if committed:
        record.git("commit", "-qm", "Move the site", "kess.toml")


def under(record, name):
    return record.git("ls-files", name).splitlines()


def test_a_taken_site_names_the_key_and_is_as_it_was_once_the_key_is_set(empty):
    empty.git("init", "-q")
    empty.kess("init")
    commit(empty, THEIRS)
    said = empty.kess("site", "build").stderr
    assert "site/index.html was not written by kess" in said and 'folder = "kess-site" under [site]' in said
    assert "under [site]" in empty.kess("doctor", code=None).stdout
    move_site(empty, "kess-site")
    assert "under [site]" not in empty.kess("thread", "add", "Why?").stderr
    left = {name: data.decode() for name, data in empty.files().items() if name.startswith("site/")}
    assert left == THEIRS and under(empty, "site") == sorted(THEIRS) and empty.is_clean()


def test_every_command_follows_a_deep_folder(lab, tmp_path):
    move_site(lab, "./docs/the record/pages/")
    home = lab.root / "docs/the record/pages"
    printed = lab.kess("ask", "Should the reading room close at night?").stdout
    [page] = home.glob("conversations/*/*.html")
    assert page.relative_to(lab.root).as_posix() in printed
    assert lab.is_clean() and not (lab.root / "site").exists()
    links = re.findall(r'href="([^"#]*\.(?:md|jsonl))"', page.read_text())
    assert len(links) > 1 and all((page.parent / link).is_file() for link in links)
    built = lab.kess("site", "build", cwd=page.parent)
    assert str(home / "index.html") in built.stdout and not built.stderr
    assert "docs/the record/pages/index.html" in lab.kess("doctor", code=None).stdout
    lab.kess("verify")
    assert "record's own docs/" in lab.kess("site", "build", "--out", home / "out", code=2).stderr
    lab.kess("site", "build", "--out", "site")
    lab.kess("init", "--fork")
    assert (lab.root / "site/index.html").exists() and not lab.git("status", "--porcelain", "docs")


@pytest.mark.parametrize("way", [("one", "two", None), ("site/archive", "site", "site/kess")])
def test_the_old_folder_loses_its_pages_and_nothing_else_even_in_a_new_clone(lab, way):
    lab.ask()
    commit(lab, {"site/CNAME": "example.org", "site/saved.html": lab.read("site/method.html")})
    count = len(under(lab, "."))
    for number, name in enumerate(way):
        move_site(lab, name)
        shutil.rmtree(lab.root / ".kess")
        if number == 1:
            lab.kess("site", "build")
        lab.kess("thread", "add", f"Question {number}?")
        assert lab.is_clean() and len(under(lab, ".")) == count
        assert under(lab, "*kess.css") == [f"{name or 'site'}/kess.css"]
    assert {"site/CNAME", "site/saved.html"} <= {*under(lab, "site")}


def test_a_folder_that_no_commit_names_is_cleared_too(lab):
    for name in ("one", "two"):
        move_site(lab, name, committed=False)
        lab.kess("thread", "add", f"Question {name}?")
    assert under(lab, "*kess.css") == ["two/kess.css"] and not (lab.root / "one").exists()


@pytest.mark.parametrize("mover_pushes_first", [True, False])
def test_clones_merge_while_one_of_them_moves_the_site(lab, mover_pushes_first):
    hub = Hub(lab, sync=False)
    other = hub.clone()
    move_site(lab, "docs/record")
    lab.ask("Should the reading room close on Sundays?")
    other.ask()
    first, second = (lab, other) if mover_pushes_first else (other, lab)
    first.git("push", "-q", "origin", "main")
    second.kess("sync", "origin")
    assert second.is_clean() and not under(second, "site")
    assert len(under(second, "docs/record/conversations")) == 2
    assert second.json("site", "build")["changed"] == []


@pytest.mark.parametrize(
    "name",
    [
        *(".", "./", " ", "/tmp/out", "~/out", "..", "a/../..", "a/../state", "C:/out", "a\\..\\..", "a\nb"),
        *(".git", ".GIT/hooks", "a/.git/b", ".github/pages", "a/.GitHub", ".kess", "a/.\u212aess"),
        *(".git.", ".git /a", ".g\u200cit", ".g\u0131t", "GIT~1", ".git::$INDEX_ALLOCATION", "\uff0egit"),
        *(
            "conversations",
            "Proposals/site",
            "state/site",
            "\u017ftate",
            "prompts",
            "charter.md",
            "kess.toml",
        ),
        *("notes", "notes/decisions", "NOTES/decisions/site", "docs", "POLICY.md", "POLICY.md/site"),
    ],
)
def test_a_config_cannot_put_the_site_where_it_would_gain_anything(founded, name):
    others = (founded / "kess.toml").read_text()
    others += '[record]\nfolders = ["notes/decisions"]\n[documents]\npaths = ["docs/*.md", "POLICY.md"]\n'
    with pytest.raises(KessError, match=r"\[site\] folder|site\.folder"):
        config.parse(f"{others}[site]\nfolder = {json.dumps(name)}\n")
    for sound in ("docs/site", "notes/site", "statements", ".site"):
        assert config.parse(f'{others}[site]\nfolder = "{sound}"\n').site_folder == sound


def test_a_folder_that_the_files_rule_out_is_refused_before_any_call_or_change(lab, tmp_path):
    (tmp_path / "outside").mkdir()
    (lab.root / "link").symlink_to(tmp_path / "outside")
    commit(lab, {"file": "Text.", "inner/kess.toml": "", "docs/deep/a.md": "# A"})
    lab.write("kess.toml", lab.read("kess.toml") + '\n[documents]\npaths = ["docs/**/*.md"]\n')
    causes = {
        "link/site": "the link link",
        "file/site": "the file file",
        "inner/site": "a record of its own",
        "docs/deep": "docs/deep/a.md",
        "x" * 299: "too long",
        ".github": "is in .github",
    }
    for name, cause in causes.items():
        move_site(lab, name)
        before = lab.state()
        for command in (("ask", "Why?"), ("thread", "add", "Why?"), ("site", "build")):
            assert cause in lab.kess(*command, code=2).stderr
        assert lab.state() == before
    assert not lab.wire.calls and not list((tmp_path / "outside").iterdir())


def test_a_history_that_names_other_folders_removes_nothing_from_them(lab, tmp_path):
    page = lab.read("site/index.html")
    lab.write(tmp_path / "outside/index.html", page)
    (lab.root / "link").symlink_to(tmp_path / "outside")
    commit(lab, {".github/index.html": page, "inner/site/index.html": page, "inner/kess.toml": ""})
    for name in ("../outside", "link", ".github", "inner/site", 7, "pages"):
        move_site(lab, name)
    lab.kess("thread", "add", "Why?")
    for name in (tmp_path / "outside", ".github", "inner/site"):
        assert lab.read(f"{name}/index.html") == page


def test_spend_without_receipts_is_not_recorded_and_never_zero(lab):
    lab.write("conversations/2020-01-01-old.md", "# Old")
    lab.kess("site", "build")
    page = lab.read("site/spend.html")
    assert "Not recorded: the cost of 1 conversation" in page and "$0.00" not in page
    lab.ask()
    page = lab.read("site/spend.html")
    assert "The work that has receipts cost $0.0" in page and "Not recorded" in page


def test_the_page_of_a_teams_note_goes_with_its_file_or_its_folder(lab):
    commit(lab, {"docs/notes/a.md": "# A", "docs/notes/b.md": "# B"})
    lab.write("kess.toml", lab.read("kess.toml") + '\n[record]\nfolders = ["docs/notes"]\n')
    lab.kess("site", "build")
    lab.git("rm", "-q", "docs/notes/a.md")
    shutil.rmtree(lab.root / ".kess")
    assert lab.json("site", "build")["removed"] == ["site/docs/notes/a.html"]
    lab.edit("kess.toml", 'folders = ["docs/notes"]', "folders = []")
    assert "site/docs/notes/b.html" in lab.json("site", "build")["removed"]


def test_the_first_build_among_a_persons_files_names_the_key_though_no_name_is_taken(record):
    shutil.rmtree(record.root / "site")
    record.write("site/src/app.ts", "Ours.")
    said = record.kess("site", "build").stderr
    assert "site/ holds files of yours" in said and "under [site]" in said
    assert not record.kess("site", "build").stderr and record.read("site/src/app.ts") == "Ours."
