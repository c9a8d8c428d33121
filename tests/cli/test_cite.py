"""No test here reaches a forge: `cite` only reads the remote's address."""

import pytest
from collective import QUESTION, Collective

NOTE = (
    "# \\Rent } 50% & {more_\n\n**Date:** 2026-02-14\n**Participants:**\n- **Vera** — Claude Haiku 4.5\n"
    "- **Pip** — Qwen 3.5\n\n## Vera\n\nYes.\n\n## Pip\n\nYes.\n"
)


@pytest.mark.slow
def test_a_citation_is_pinned_to_the_commit_that_holds_the_words(lab, tmp_path):
    made = lab.ask()
    id, path, commit = made["conversation"], made["path"], made["commit"]
    lab.kess("correct", id, "The bill was misread.")

    alone = lab.kess("cite", id)
    assert f"git show {commit}:{path}\nCorrected by a person on " in alone.stdout
    assert "no git remote" in alone.stderr and "url =" not in alone.stdout

    lab.git("remote", "add", "home", "https://me:s3cret@github.com/us/record.git")
    point = lab.kess("cite", f"{id[-4:]}#vera-1-2")
    url = f"https://github.com/us/record/blob/{commit}/{path}#vera-1-2"
    assert point.stdout.startswith(f"{QUESTION}\n{url}\n") and "s3cret" not in point.stdout + point.stderr
    assert "  Vera (vera-1-2)\n  | - Heating doubled.\n" in point.stdout
    assert f"@misc{{kess:{id}:vera-1-2,\n" in point.stdout and f"url = {{{url}}}" in point.stdout
    assert "Models: maren (Maren), vera (Vera), pip (Pip), kess (Kess). Corrected" in point.stdout
    assert "is not known to be on home" in point.stderr

    lab.git("remote", "add", "origin", "git@bitbucket.org:us/record.git")
    lab.git("update-ref", "refs/remotes/origin/main", "HEAD")
    by_line = lab.json("cite", f"{id}#vera-1-2")
    number = int(by_line["url"].rpartition("#lines-")[2])
    assert lab.read(path).split("\n")[number - 1] == "> - Heating doubled."
    assert by_line["pushed"] and not by_line["warnings"]

    lab.git("clone", "-q", "--depth=1", lab.root.as_uri(), tmp_path / "shallow")
    shallow = Collective(tmp_path, lab.wire, "shallow")
    shallow.git("remote", "add", "named", "ssh://git@git.example.org:2222/us/record.git")
    shallow.write("kess.toml", shallow.read("kess.toml") + '\n[sync]\nremote = "named"\n')
    head = shallow.git("rev-parse", "HEAD")
    assert "--forge" in shallow.json("cite", id)["warnings"][0]
    pinned = shallow.json("cite", id, "--forge", "gitea")
    assert pinned["url"] == f"https://git.example.org/us/record/src/commit/{head}/{path}"

    assert "Did you mean vera-1-" in lab.kess("cite", f"{id}#vera-1-9", code=2).stderr
    assert "rests on: #vera-1-1" in lab.kess("cite", f"{id}#dissent-1", code=2).stderr
    lab.git("update-index", "--assume-unchanged", path)
    lab.edit(path, "Heating doubled.", "Heating halved.")
    assert f"has changed since commit {commit[:10]}" in lab.kess("cite", id, code=2).stderr
    shallow.edit("kess.toml", '[sync]\nremote = "named"', "")
    shallow.kess("retract", id)
    assert "was retracted" in shallow.kess("cite", id, code=2).stderr


def test_an_older_document_in_a_subfolder_is_cited_in_place_by_its_line(empty):
    empty.write("old/conversations/C# ü.md", NOTE.replace("\n", "\r\n"))
    assert "in no git repository" in empty.kess("-C", "old", "cite", "C#", code=2).stderr
    empty.git("init", "-q")
    assert "is not committed" in empty.kess("-C", "old", "cite", "C#", code=2).stderr
    empty.git("config", "core.autocrlf", "true")
    empty.git("add", ".")
    empty.git("commit", "-qm", "Add a note")
    empty.git("config", "url.git@gitlab.com:.insteadOf", "lab:")
    empty.git("remote", "add", "origin", "lab:us/team/notes.git")

    made = empty.json("cite", "C# ü#pip-1-1", "-C", "old")
    page = f"-/blob/{empty.git('rev-parse', 'HEAD')}/old/conversations/C%23%20%C3%BC.md?plain=1#L14"
    assert made["url"] == f"https://gitlab.com/us/team/notes/{page}"
    assert (made["point"]["speaker"], made["point"]["text"]) == ("Pip", "Yes.")
    assert made["command"].endswith(":old/conversations/C# ü.md'")
    assert "author = {{us/team/notes}}" in made["bibtex"] and "month = feb" in made["bibtex"]
    assert r"\textbraceright{} 50\% \& \textbraceleft{}more" in made["bibtex"]
    assert "Models as claimed, not verified: Claude Haiku 4.5 (Vera), Qwen 3.5 (Pip)." in made["bibtex"]
    assert not empty.git("status", "--porcelain", "--ignored")
