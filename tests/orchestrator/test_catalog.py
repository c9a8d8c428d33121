import shutil
import zlib
from dataclasses import replace

import pytest
from collective import Collective

from kess import KessError
from kess.orchestrator.calling import overrides
from kess.record.folder import Folder

TEXT = "From the shelf.\n=====\n{{ question }}\n{{ seen[0].text }}\n"
VALUES = {"question": "Why?", "seen": [{"text": "Said."}]}


def publish(shelf):
    shelf.git("add", ".")
    shelf.git("commit", "-qm", "Publish")
    return shelf.git("rev-parse", "HEAD")


@pytest.fixture
def shelf(tmp_path, wire, request):
    shelf = Collective(tmp_path, wire, "shelf")
    shelf.git("init", "-q", "-b", "main", f"--object-format={getattr(request, 'param', 'sha1')}")
    shelf.write("prompts/answer.md", TEXT)
    shelf.write("prompts/README.md", "{{")
    shelf.write("prompts/notes.txt", "{{")
    return shelf


@pytest.fixture
def load(tmp_path, founded, shelf, monkeypatch):
    for name, value in {"KESS_CACHE_DIR": tmp_path / "cache", "HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("KESS_ALLOW_FILE_CATALOG", "1")

    def load(commit, url=None, record=founded):
        url = shelf.root.as_uri() if url is None else url
        config = replace(Folder(founded).config(), catalog=url, catalog_commit=commit)
        return overrides.load(Folder(record), config)

    return load


def test_the_pinned_commit_reaches_the_models(lab, shelf, tmp_path):
    commit = publish(shelf)
    shelf.write("prompts/answer.md", "Later. " + TEXT)
    publish(shelf)
    pin = f'\n[prompts]\ncatalog = "{shelf.root.as_uri()}"\ncommit = "{commit}"\n'
    lab.write("kess.toml", lab.read("kess.toml") + pin)
    assert "KESS_ALLOW_FILE_CATALOG" in lab.ask(code=2)["error"]
    lab.env |= {"KESS_ALLOW_FILE_CATALOG": "1", "KESS_CACHE_DIR": str(tmp_path / "cache")}
    lab.ask()
    assert ["From the shelf." in c.text and "Later" not in c.text for c in lab.calls("answer")] == [True] * 3


def test_once_cached_it_needs_no_source_and_the_record_wins(load, shelf):
    commit = publish(shelf)
    assert load(commit).render("answer", VALUES, brief=True)[0] == "From the shelf."
    shutil.rmtree(shelf.root / ".git")
    shelf.write("prompts/answer.md", TEXT.replace("the shelf", "home"))
    (shelf.root / "prompts/notes.txt").unlink()
    assert load(commit).render("answer", VALUES)[0] == "From the shelf."
    assert load(commit, record=shelf.root).render("answer", VALUES)[0] == "From home."


@pytest.mark.parametrize("shelf", ["sha1", "sha256"], indirect=True)
def test_a_changed_cache_is_refused(load, shelf, tmp_path):
    commit = publish(shelf)
    assert list(load(commit).overrides[1]) == ["answer"]
    blob = shelf.git("rev-parse", "HEAD:prompts/answer.md")
    [stored] = tmp_path.glob(f"cache/catalogs/*/objects/{blob[:2]}/{blob[2:]}")
    changed = zlib.compress(zlib.decompress(stored.read_bytes()).replace(b"shelf", b"thief"))
    stored.unlink()
    stored.write_bytes(changed)
    with pytest.raises(KessError, match=r"does not match the pinned commit.*Delete"):
        load(commit)


def test_a_server_that_gives_no_commit_by_id_and_a_hook(load, shelf, tmp_path):
    commit = publish(shelf)
    shelf.write("more", "")
    publish(shelf)
    hook = tmp_path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    hook.chmod(0o755)
    (tmp_path / ".gitconfig").write_text(f"[protocol]\nversion = 0\n[core]\nhooksPath = {hook.parent}\n")
    assert list(load(commit).overrides[1]) == ["answer"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("start", ["ssh://git@shelf.invalid", "git@shelf.invalid:"])
def test_over_ssh(load, shelf, tmp_path, monkeypatch, start):
    # It stands in for ssh, and runs here what the host would.
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "git ${last#git-}"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    monkeypatch.delenv("KESS_ALLOW_FILE_CATALOG")
    assert list(load(publish(shelf), f"{start}{shelf.root}").overrides[1]) == ["answer"]


@pytest.mark.parametrize("commit", ["main", "v1.0", "5c1f0e6", None])
def test_only_a_full_id_pins(load, commit):
    with pytest.raises(KessError, match=r"full commit id.*git rev-parse"):
        load(commit)


@pytest.mark.parametrize(
    "url",
    ["../shelf", "/shelf", "--help", "ext::true", "http://127.0.0.1/a", "https://me:word@127.0.0.1/a", ""],
)
def test_other_addresses_are_refused_unfetched(load, url, tmp_path):
    with pytest.raises(KessError, match=r"not a usable git URL|no catalog"):
        load("0" * 40, url)
    assert not (tmp_path / "cache").exists()


def test_what_cannot_be_fetched_leaves_no_cache(load, shelf, tmp_path):
    commit = publish(shelf)
    shelf.git("tag", "-am", "One", "v1")
    for wrong in ("1" * 40, shelf.git("rev-parse", "v1")):
        with pytest.raises(KessError, match="has no commit"):
            load(wrong)
    with pytest.raises(KessError, match="Cannot fetch the catalog"):
        load(commit, (tmp_path / "gone").as_uri())
    assert not list(tmp_path.glob("cache/catalogs/*"))


def test_its_prompts_are_checked_like_any_other(load, shelf):
    shelf.write("prompts/answer.md", TEXT + "{% include 'x' %}")
    with pytest.raises(KessError, match=r"catalog's prompts/answer\.md, line 5"):
        load(publish(shelf))
    (shelf.root / "prompts/answer.md").unlink()
    (shelf.root / "prompts/answer.md").symlink_to("README.md")
    with pytest.raises(KessError, match="is a link"):
        load(publish(shelf))
