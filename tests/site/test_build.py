import json
import random
import shutil

import corpus
import pytest
from amended import commit_with_site
from collective import until

from kess.orchestrator.site import rebuild_site
from kess.record.cache import marks
from kess.record.folder import Folder


def tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def build(root):
    return rebuild_site(Folder(root), Folder(root).config())


def from_nothing(root, other):
    shutil.rmtree(other, ignore_errors=True)
    shutil.copytree(root, other, ignore=shutil.ignore_patterns("site", ".kess", ".git"))
    build(other)
    return tree(other / "site")


@pytest.mark.parametrize("one_month", [False, True])
@pytest.mark.slow
def test_one_more_conversation_changes_a_handful_of_files_and_no_long_one(tmp_path, one_month):
    corpus.make(root := tmp_path / "record", 230, one_month=one_month)
    assert build(root).warnings == ()
    corpus.add_one(root)
    changed = build(root).changed
    assert 3 < len(changed) <= 15 and len(tree(root / "site")["index.html"]) < 35_000
    assert tree(root / "site") == from_nothing(root, tmp_path / "copy")
    for name, count in (("archive/2", 231), ("positions", None)):
        pages = [text for path, text in tree(root / "site").items() if path.startswith(name)]
        assert max(each.count(b"<article") for each in pages) < 130
        assert count in (None, sum(each.count(b"<article") for each in pages))


@pytest.mark.slow
def test_after_any_change_a_build_gives_the_bytes_of_a_full_one(tmp_path):
    corpus.make(root := tmp_path / "record", 12)
    dice = random.Random(5)

    def any_of(pattern):
        return dice.choice(sorted(root.glob(pattern)))

    def ask_again():
        source = any_of("conversations/2*/*.md")
        source.with_name(f"{source.stem}{dice.randrange(999)}.md").write_bytes(source.read_bytes())

    def link():
        target = any_of("conversations/2*/*.md").relative_to(root / "conversations")
        (root / f"conversations/note-{dice.randrange(3)}.md").write_text(
            f"[One]({target}), [two](../NOTES\\.md)"
        )

    def edit(path, old, new):
        path.write_text(path.read_text().replace(old, new))

    def replay():
        first, second = dice.sample(sorted(root.glob("conversations/2*/*.md")), 2)
        edit(second, "\nprotocol: ", f"\nreplays: {first.stem}\nprotocol: ")

    def revisit():
        thread = {"title": corpus.question(dice.randrange(12)), "not_before": "2999-01-01"}
        (root / "state/open-threads.json").write_text(json.dumps([thread]))

    changes = [
        replay,
        revisit,
        lambda: edit(any_of("conversations/2*/*.md"), "status: complete", "status: retracted"),
        ask_again,
        ask_again,
        link,
        lambda: any_of("conversations/2*/*.md").unlink(),
        lambda: any_of("conversations/*/receipts/*").unlink(),
        lambda: edit(any_of("conversations/2*/*.md"), "position: ", "position: Not "),
        lambda: edit(any_of("conversations/2*/*.md"), "format: 1", "format: 9"),
        lambda: edit(any_of("conversations/*/receipts/*"), '"seat": "vera"', '"seat": null'),
        lambda: edit(any_of("site/**/*.html"), "<main", "<MAIN"),
        lambda: any_of("site/**/*.*").unlink(),
        lambda: edit(root / "kess.toml", '\nname = "', '\nname = "A'),
        lambda: (root / "NOTES.md").write_text("Notes."),
        lambda: (root / ".kess/pages/shelf.sqlite").write_text("Damaged."),
    ]
    build(root)
    for change in dice.sample(changes * 2, len(changes) * 2):
        change()
        build(root)
        assert tree(root / "site") == from_nothing(root, tmp_path / "copy")


def test_the_lists_follow_a_folder_that_is_renamed(record):
    record.write("conversations/old/a.md", "# A")
    record.write("proposals/old/b.md", "# B")
    until(lambda: marks.UNSETTLED not in marks.of(Folder(record.root), "proposals/old", ["b.md"]).values())
    build(record.root)
    for home in ("conversations", "proposals"):
        (record.root / home / "old").rename(record.root / home / "new")
    build(record.root)
    assert [name for name, data in tree(record.root / "site").items() if b"/old/" in data] == []


def test_dead_links_and_anchors_are_warnings_at_every_build(record):
    record.write(
        "conversations/a.md", "# A\n\n## Café hours\n\n[b](b.md#tea), [c](b.md#none), [d](gone.md), [e](#no)"
    )
    record.write("conversations/b.md", "# B\n\n## Tea\n\n[a](a.md#café-hours)")
    warnings = record.json("site", "build")["warnings"]
    assert [[word in each for each in warnings].count(True) for word in ("#none", "gone.md", "#no.")] == [
        1
    ] * 3
    assert len(warnings) == 3 and record.json("site", "build")["warnings"] == warnings
    assert "(gone.md)" in record.read("site/conversations/a.html")


def test_a_published_site_stands_alone_and_keeps_to_its_own_files(lab, tmp_path):
    outcome, out = lab.ask(), tmp_path / "public"
    lab.write("conversations/note.md", "# Note\n\n[Private](../CHARTER.md)")
    lab.write("conversations/mine.md", "# Mine")
    commit_with_site(lab)
    theirs = {"method.html": b"Mine.", "CNAME": b"example.org", "conversations/mine.md": b"Not yours."}
    theirs["saved.html"] = theirs["another/index.html"] = lab.files()["site/index.html"]
    for name, data in theirs.items():
        lab.write(out / name, data)
    before = lab.state()
    done = lab.kess("site", "build", "--out", out)
    assert "method.html was not written by kess" in done.stderr and "leads nowhere" not in done.stderr
    built = tree(out)
    assert built[outcome["path"]] == lab.files()[outcome["path"]] and lab.state() == before
    assert len(list(out.glob("conversations/*/receipts/*.jsonl"))) == 1
    assert b'href="../../' not in built["conversations/note.html"] and "CHARTER.md" not in built
    assert lab.json("site", "build", "--out", out)["changed"] == []

    lab.kess("retract", outcome["conversation"])
    lab.write(out / "conversations/note.md", "I edited this copy.")
    (lab.root / "conversations/note.md").unlink()
    lab.kess("site", "build", "--out", out)
    left = tree(out)
    assert not [name for name, data in left.items() if b"bakers" in data or outcome["conversation"] in name]
    assert theirs.items() <= left.items() and left["conversations/note.md"] == b"I edited this copy."
    for place in (".", "..", "site", "conversations/x", "kess.toml"):
        assert "folder for the site" in lab.kess("site", "build", "--out", place, code=2).stderr


def test_a_page_that_is_gone_leaves_the_commit_and_a_persons_deleted_page_is_not_committed(lab):
    lab.write("conversations/2020-01-01-old.md", "# Old")
    lab.write("site/conversations/mine.html", "Mine.")
    commit_with_site(lab)
    lab.git("rm", "-q", "conversations/2020-01-01-old.md")
    lab.git("commit", "-qm", "Delete it")
    lab.kess("site", "build")
    (lab.root / "site/conversations/mine.html").unlink()
    lab.ask()
    assert "site/search/2020-01.js" in lab.committed() and "2020-01" not in lab.git("ls-files")
    assert lab.state()[1] == "D site/conversations/mine.html"
