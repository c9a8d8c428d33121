import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from clones import Hub, commit
from collective import AGENDA, Collective

LINES = "one\n\ntwo\n\nthree\n\nfour\n"


def threads(*ids, **fields):
    return {AGENDA: json.dumps([{"id": each, "title": f"{each}?", **fields} for each in ids])}


def talk(name):
    return {f"conversations/2026-01/{name}.md": f"# About {name}\n\nWords.\n"}


@pytest.fixture
def hub(record):
    return Hub(record)


def test_two_clones_merge_agenda_text_and_site(hub):
    one = hub.first
    commit(one, {"notes.md": LINES}, push=True)
    two = hub.clone()
    for clone, name, old in ((one, "tea", "one"), (two, "rye", "four")):
        commit(clone, threads(name) | talk(name) | {"notes.md": LINES.replace(old, name)})
        clone.kess("site", "build")
        clone.git("add", "site")
        clone.git("commit", "-qm", "Build")
    assert "Pushed 2 commits" in one.kess("sync").stdout
    receipts = "conversations/2026-01/receipts/under-way.jsonl"
    two.write(receipts, "{}\n")
    two.write("mine.txt", "staged")
    two.git("add", "mine.txt")

    done = two.json("sync")

    assert (done["outcome"], done["pulled"], done["unpushed"]) == ("synced", 2, 0)
    assert two.state() == (hub.head(), f"A  mine.txt\n?? {receipts}")
    assert list(two.threads()) == ["tea", "rye"]
    assert two.read("notes.md") == "tea\n\ntwo\n\nthree\n\nrye\n"
    assert all(f"About {name}" in two.read("site/index.html") for name in ("tea", "rye"))
    assert one.json("sync")["commit"] == hub.head()


@pytest.mark.parametrize("name", ["CHARTER.md", "site/own.html"])
def test_a_conflict_changes_nothing_and_names_the_file(hub, name):
    two = hub.clone()
    commit(hub.first, threads("tea") | {name: "theirs\n"}, push=True)
    commit(two, {name: "ours\n"})
    two.write(AGENDA, threads("rye")[AGENDA])
    before = two.state()
    assert f"Both sides changed {name}" in two.kess("sync", code=2).stderr
    assert two.state() == before
    assert not (two.root / ".git/MERGE_HEAD").exists()


def test_uncommitted_work_in_the_way(hub):
    two = hub.clone()
    page = hub.first.read("site/index.html")
    commit(hub.first, threads("tea") | {"CHARTER.md": "New\n", "site/index.html": page + "\n"}, push=True)
    two.git("config", "merge.autoStash", "true")
    two.write("CHARTER.md", "A draft\n")
    two.write("site/index.html", page + "stale")
    two.write(AGENDA, '[{"id": "rye", "title": "Rye?"},]')
    before = two.state()
    assert "trailing comma" in two.kess("sync", code=2).stderr
    two.edit(AGENDA, ",]", "]")
    assert "uncommitted changes to CHARTER.md" in two.kess("sync", code=2).stderr
    assert (two.state(), two.read("CHARTER.md")) == (before, "A draft\n")

    two.git("checkout", "CHARTER.md")
    two.kess("sync")
    assert two.state() == (hub.head(), "")
    assert set(two.threads()) == {"tea", "rye"}
    assert "Rye?" in (rebuilt := two.read("site/index.html")) and rebuilt.endswith("</html>\n")


def test_a_broken_agenda_on_the_remote_is_not_merged(hub):
    two = hub.clone()
    commit(hub.first, {AGENDA: "[{"}, push=True)
    commit(two, threads("rye"))
    assert "agenda on the remote cannot be read" in two.kess("sync", code=2).stderr
    assert list(two.threads()) == ["rye"]


def test_a_person_s_command_pulls_and_pushes(hub):
    two = hub.clone()
    commit(hub.first, threads("tea"), push=True)
    two.kess("thread", "drop", "tea")
    assert json.loads(hub.git("show", f"main:{AGENDA}"))[0]["status"] == "dropped"


def test_a_rejected_or_unreachable_push_is_delivered_later(hub):
    one = hub.first
    hook = hub.hook(f"echo closed for stocktaking >&2; echo >> '{hub.path}/tries'; exit 1")
    error = one.json("thread", "add", "Tea?", code=5)["error"]
    assert "closed for stocktaking" in error
    assert "the next run delivers it" in error
    assert (hub.path / "tries").read_text() == "\n"
    assert one.json("sync", code=5)["unpushed"] == 1
    hook.unlink()

    away = hub.path.rename(hub.path.with_name("away"))
    assert "warning: Going on" in one.kess("thread", "add", "Rye?", code=5).stderr
    one.kess("sync", code=5)
    away.rename(hub.path)
    assert one.json("sync")["pushed"] == 2


def test_without_the_key_nothing_is_pushed(record):
    hub = Hub(record, sync=False)
    before = hub.head()
    record.kess("thread", "add", "Tea?")
    assert "Left 1 commit unpushed" in record.kess("sync").stdout
    assert hub.head() == before


def test_only_a_named_remote_and_a_branch_will_do(hub):
    for name in (hub.path, "--dry-run", "upstream"):
        assert "no git remote named" in hub.first.kess("sync", "--", name, code=2).stderr
    hub.first.git("checkout", "-q", "--detach")
    assert "detached" in hub.first.kess("sync", code=2).stderr


def test_an_empty_remote_is_filled_and_an_unrelated_one_refused(hub):
    one = hub.first
    hub.git("update-ref", "-d", "refs/heads/main")
    assert one.json("sync")["pushed"] == 3
    other = one.git("commit-tree", "-m", "Another start", "HEAD^{tree}")
    one.git("push", "-qf", "origin", f"{other}:refs/heads/main")
    assert "shares no history" in one.kess("sync", code=2).stderr


def test_a_record_in_a_subfolder_of_a_shallow_clone(empty, founded):
    shutil.copytree(founded, empty.root / "a/b", ignore=shutil.ignore_patterns(".git"))
    empty.write("a/b/kess.toml", empty.read("a/b/kess.toml") + '[sync]\nremote = "origin"\n')
    empty.git("init", "-q", "--initial-branch=main")
    commit(empty, {"notes.md": LINES})
    empty.git("add", "a")
    empty.git("commit", "-qm", "Add a record")
    hub = Hub(empty, sync=False)
    two = hub.clone("second", "--depth=1")
    for clone, name, old in ((empty, "tea", "one"), (two, "rye", "four")):
        inside = {f"a/b/{path}": text for path, text in (threads(name) | talk(name)).items()}
        commit(clone, inside | {"notes.md": LINES.replace(old, name)}, push=clone is empty)
    two.write(f"a/b/{AGENDA}", threads("rye", "oat")[AGENDA])

    two.kess("-C", "a/b", "sync")

    assert two.state() == (hub.head(), "")
    assert [each["id"] for each in json.loads(two.read(f"a/b/{AGENDA}"))] == ["tea", "rye", "oat"]
    assert two.read("notes.md") == "tea\n\ntwo\n\nthree\n\nrye\n"
    assert "About tea" in two.read("a/b/site/index.html")


def test_a_shallow_clone_fetches_the_history_that_a_merge_needs(hub):
    one = hub.first
    commit(one, threads("tea"), push=True)
    two = hub.clone("second", "--depth=1")
    other = Collective(hub.path.parent, one.wire, "other")
    other.git("clone", "-q", hub.path, ".")
    other.git("reset", "-q", "--hard", "HEAD~")
    commit(other, threads("rye"))
    two.git("remote", "add", "other", other.root.as_uri())
    two.kess("sync", "other")
    assert set(two.threads()) == {"tea", "rye"}


def test_a_site_that_could_not_be_committed_is_rebuilt_next_time(hub):
    two = hub.clone()
    commit(hub.first, talk("tea"), push=True)
    commit(two, talk("rye"))
    hook = two.root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "site is not rebuilt" in two.kess("sync").stderr
    hook.unlink()
    two.kess("sync")
    assert two.state() == (hub.head(), "")
    assert "About tea" in hub.git("show", "main:site/index.html")


def test_a_merge_is_signed_where_commits_are(hub):
    two = hub.clone()
    commit(hub.first, threads("tea"), push=True)
    commit(two, threads("rye"))
    signer = two.root.parent / "signer"
    signer.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n"
        "printf -- '-----BEGIN PGP SIGNATURE-----\\nseal\\n-----END PGP SIGNATURE-----\\n'\n"
    )
    signer.chmod(0o755)
    two.git("config", "gpg.program", signer)
    two.git("config", "commit.gpgsign", "true")
    two.kess("sync")
    assert "seal" in two.git("cat-file", "commit", two.git("rev-list", "--merges", "HEAD"))


@pytest.mark.slow
def test_eight_clones_push_at_once(hub):
    clones = [hub.clone(f"clone{number}") for number in range(8)]
    for clone in clones:
        commit(clone, threads(clone.root.name))
    with ThreadPoolExecutor(len(clones)) as pool:
        list(pool.map(lambda clone: clone.kess("sync", code=0, timeout=300), clones))
    assert len(json.loads(hub.git("show", f"main:{AGENDA}"))) == 8


def test_an_idle_sync_loads_no_sdk(hub):
    done = hub.first.kess("sync", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"anthropic", "ollama", "httpx"}
