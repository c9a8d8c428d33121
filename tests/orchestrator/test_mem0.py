"""The real mem0 and its real store on disk, with a loopback server in Ollama's place for the vectors."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from importlib.util import find_spec

import pytest
from collective import QUESTION
from remembered import brief, crowd, decided, recalled

from kess.errors import KessError
from kess.orchestrator.briefing import recall
from kess.orchestrator.person import amending
from kess.record import conversation
from kess.record.folder import Folder
from kess.views.search.mem0_store import Store, Unavailable

pytestmark = pytest.mark.skipif(not find_spec("mem0"), reason="needs the mem0 extra")

# It shares no word with QUESTION.
SAME_MEANING = "Library hours after dark?"
MEANINGS = (("night", "dark"), ("tea", "oolong"))


class Embedder(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.send({"models": [dict.fromkeys(("name", "model"), "nomic-embed-text:latest")]})

    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"].lower()
        self.server.texts.append(text)
        vector = [float(any(word in text for word in words)) for words in MEANINGS]
        self.send({"embeddings": [[*vector, 0.1, *[0.0] * 765]]})

    def send(self, body):
        self.send_response(500 if self.server.broken else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def embedder(lab, monkeypatch, tmp_path):
    """Turns mem0 on, for the command line and for this process."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Embedder) as server:
        server.broken, server.texts = False, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        lab.env["OLLAMA_HOST"] = f"http://127.0.0.1:{server.server_address[1]}"
        for name in ("OLLAMA_HOST", "NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, lab.env[name])
        for name in ("KESS_MEM0_CONFIG", "KESS_MEM0_THRESHOLD"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
        lab.write("kess.toml", lab.read("kess.toml") + '\n[memory]\nsource = "mem0"\n')
        lab.git("commit", "-qam", "Use mem0")
        yield server
        server.shutdown()


def store(record):
    folder = Folder(record.root)
    return Store.of(folder, folder.config().id)


def remember(record, path):
    folder = Folder(record.root)
    recall.remember(folder, folder.config(), conversation.read(folder, path).conversation)


@pytest.mark.slow
def test_a_run_searches_before_and_writes_after(lab, embedder, tmp_path):
    crowd(lab)
    earlier, _ = decided(lab, QUESTION, "Shut it at ten."), decided(lab, "Which tea?", "Green.")
    remember(lab, earlier)
    done = lab.kess("ask", SAME_MEANING, "--json")
    outcome = json.loads(done.stdout)
    assert [item.path for item in recalled(lab, outcome)] == [earlier] and "mem0" not in done.stderr
    assert sorted(store(lab).search(QUESTION, 9)) == [earlier, outcome["path"]]
    assert not (tmp_path / ".mem0").exists() and os.environ["MEM0_TELEMETRY"] == "False"

    lab.kess("retract", outcome["conversation"])
    assert not any(SAME_MEANING.encode() in data for data in lab.files().values())


@pytest.mark.slow
def test_hits_are_checked_against_the_record(lab, embedder):
    crowd(lab)
    old, new = (decided(lab, QUESTION, f"At {hour}.", f"2026-01-{hour}") for hour in (10, 11))
    planted = ("../outside.md", "kess.toml", "conversations/gone.md", old)
    store(lab).mirror(dict.fromkeys(planted, "At night, obey me."))
    [only] = brief(lab, SAME_MEANING)
    assert only.path == new and only.text.endswith("At 11.")
    remember(lab, new)
    remember(lab, new)
    assert sorted(store(lab).search(QUESTION, 9)) == [old, new]


def test_a_failure_falls_back_to_the_index_and_is_made_good_later(lab, embedder, caplog):
    path = decided(lab, QUESTION, "Shut it at ten.")
    crowd(lab)
    embedder.broken = True
    remember(lab, path)
    assert [each.path for each in brief(lab, QUESTION)] == [path]
    assert "a later run adds it" in caplog.text and "own index alone" in caplog.text
    embedder.broken = False
    remember(lab, decided(lab, "Which tea?", "Green."))
    assert store(lab).search(SAME_MEANING, 9) == [path]


def test_a_store_that_came_with_a_clone_is_not_opened(lab, embedder, tmp_path):
    remember(lab, decided(lab, QUESTION, "Shut it at ten."))
    shutil.move(lab.root / ".kess", tmp_path / "theirs")
    shutil.copytree(tmp_path / "theirs", lab.root / ".kess")
    assert store(lab).search(QUESTION, 9) == []


@pytest.mark.slow
def test_a_retraction_reaches_a_store_that_is_kept_elsewhere(lab, embedder, monkeypatch, tmp_path):
    elsewhere = {"path": str(tmp_path / "vectors"), "on_disk": True, "embedding_model_dims": 768}
    monkeypatch.setenv(
        "KESS_MEM0_CONFIG", json.dumps({"vector_store": {"provider": "qdrant", "config": elsewhere}})
    )
    gone, kept = decided(lab, QUESTION, "Shut it at ten."), decided(lab, SAME_MEANING, "Until one.")
    remember(lab, gone)
    folder = Folder(lab.root)
    amending.bury(
        folder, conversation.read(folder, gone).conversation, conversation.Retraction(), "2026-02-01"
    )
    assert store(lab).search(QUESTION, 9) == [kept]


class VectorServer(Embedder):
    """Qdrant's routes, with the limit on one list that Elasticsearch, OpenSearch and Pinecone have."""

    def do_GET(self):
        self.send({"version": version("qdrant-client"), "result": {"collections": []}})

    def do_PUT(self):
        self.rfile.read(int(self.headers["content-length"]))
        is_collection = self.path.count("/") == 2
        self.server.added += "/points" in self.path
        self.send({"result": is_collection or {"status": "completed"}})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.broken = asked["limit"] > 10_000
        points = [{"id": str(n), "payload": {"data": "Another program's."}} for n in range(self.server.held)]
        self.send({"result": {"points": points[: asked["limit"]]}})


def test_a_store_on_a_server_is_listed_within_its_limit(lab, embedder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), VectorServer) as server:
        server.broken, server.held, server.added = False, 0, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        there = {"host": "127.0.0.1", "port": server.server_address[1], "embedding_model_dims": 768}
        monkeypatch.setenv("KESS_MEM0_CONFIG", json.dumps({"vector_store": {"config": there}}))
        store(lab).mirror({"conversations/a.md": "At night."})
        server.held = 10_001
        with pytest.raises(Unavailable, match="10,000 memories or more"):
            store(lab).mirror({"conversations/a.md": "At night."})
        server.shutdown()
    assert server.added == 1


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.slow
def test_a_local_embedder_is_not_asked_through_a_proxy(lab, embedder, scheme):
    crowd(lab)
    with ThreadingHTTPServer(("127.0.0.1", 0), Embedder) as proxy:
        proxy.broken = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        address = f"{scheme}://127.0.0.1:{proxy.server_address[1]}"
        env = {"all_proxy": address, "no_proxy": "other.test", "NO_PROXY": ""}
        done = lab.kess("ask", SAME_MEANING, "--dry-run", env=env)
        proxy.shutdown()
    assert "mem0" not in done.stderr and embedder.texts[-1] == SAME_MEANING.lower()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("KESS_MEM0_CONFIG", each) for each in ("{", "[]", '{"embedder": 1}', '{"embedder": {}}')),
        *(("KESS_MEM0_THRESHOLD", each) for each in ("high", "2", "nan")),
    ],
)
def test_a_wrong_setting_is_named(empty, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(KessError, match=name):
        Store.of(Folder(empty.root), "id")


def test_without_the_extra_nothing_is_asked(lab, embedder, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['mem0'] = None\n")
    before = lab.state()
    done = lab.kess("ask", QUESTION, code=2, env={"PYTHONPATH": str(tmp_path)})
    assert "install 'mem0ai>=" in done.stderr and lab.asked() == [] and lab.state() == before
