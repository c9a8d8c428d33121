"""Finding, downloading and converting weights, against a stand-in for the hub."""

import hashlib
import json
import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kess.errors import KessError
from kess.models import weights
from kess.models.local import Embedded

gguf = pytest.importorskip("gguf", reason="the local extra is not installed")
np = pytest.importorskip("numpy", reason="the local extra is not installed")
pytest.importorskip("xllamacpp", reason="the local extra is not installed")

QWEN, SMOL_GGUF, SMOL = weights.DEFAULTS
REVISION = "a" * 40

# The hub's client reads its variables once, on import, so each question is put to a process of its own.
PROGRAM = """
import asyncio, pathlib, sys
from kess.errors import KessError
from kess.models import weights
from kess.models.call import CallError
from kess.models.local import Embedded

verb, name, root = *sys.argv[1:], pathlib.Path.cwd()
try:
    if verb == "choose":
        print(weights.choose())
    elif verb == "fetch":
        print(weights.fetch(weights.locate(name, root), name))
    else:
        print(asyncio.run(Embedded(name, root).check()))
except KessError as error:
    print("error:", error)
except CallError as error:
    print(f"{error.fault}:", error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        listing = self.path.startswith("/api/models/")
        repo, _, file = self.path.removeprefix("/api/models").lstrip("/").partition(f"/resolve/{REVISION}/")
        files = self.server.repos.get(repo, 403)
        if isinstance(files, int):
            return self.answer(files, b"{}")
        if listing:
            info = {"id": repo, "sha": REVISION, "siblings": [{"rfilename": name} for name in files]}
            return self.answer(200, json.dumps(info).encode())
        if files[file] is None:
            return self.answer(401, b"{}", {"X-Error-Code": "GatedRepo"})
        if self.command == "GET":
            self.server.downloads.append(file)
        etag = hashlib.sha256(files[file]).hexdigest()
        return self.answer(200, files[file], {"X-Repo-Commit": REVISION, "ETag": f'"{etag}"'})

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HF_", "KESS_LOCAL_", "KESS_MODELS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("KESS_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "record").mkdir()
    monkeypatch.chdir(tmp_path / "record")
    return tmp_path / "record"


@pytest.fixture
def hub(root, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos, server.downloads = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.fixture
def ask(empty, tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)

    def ask(verb, name=""):
        env = {key: value for key, value in os.environ.items() if key.startswith(("HF_", "KESS_CACHE_"))}
        done = empty.python(program, verb, name, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return ask


def ggufs(*names):
    return {name: name.encode() for name in names}


def tiny(config=None, tokenizer=None, tensors=None):
    """The files of a one-layer Llama, each of whose rows holds its own number."""
    shapes = {"model.embed_tokens": (3, 32), "model.norm": (32,)}
    shapes |= {f"model.layers.0.{name}_layernorm": (32,) for name in ("input", "post_attention")}
    shapes |= {f"model.layers.0.self_attn.{name}_proj": (32, 32) for name in "qkvo"}
    shapes |= {f"model.layers.0.mlp.{name}_proj": (32, 32) for name in ("gate", "up", "down")}
    header, data = {}, b""
    for name, shape in (shapes | (tensors or {})).items():
        if shape:
            values = np.indices(shape)[0].astype("<f4").tobytes()
            offsets = [len(data), len(data) + len(values)]
            header[f"{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
            data += values
    steps = [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
    ]
    documents = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 8,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
            "vocab_size": 3,
            "tie_word_embeddings": True,
            **(config or {}),
        },
        "tokenizer.json": {
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "model": {"type": "BPE", "vocab": {"a": 0, "aa": 1, "</s>": 2}, "merges": ["a a"]},
            **(tokenizer or {}),
        },
        "tokenizer_config.json": {"eos_token": "</s>", "chat_template": "{{ messages }}"},
    }
    head = json.dumps(header).encode()
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return {**files, "model.safetensors": struct.pack("<Q", len(head)) + head + data}


def save(folder, files):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_the_first_model_that_the_hub_serves_is_chosen(hub, ask):
    assert "KESS_LOCAL_MODEL" in ask("choose")
    hub.repos[SMOL] = tiny()
    assert ask("choose") == SMOL
    hub.repos[SMOL_GGUF] = ggufs("smol-q4_k_m.gguf")
    assert ask("choose") == SMOL_GGUF
    hub.repos[QWEN] = ggufs("qwen-q4_k_m.gguf")
    assert ask("choose") == QWEN
    assert hub.downloads == []


def test_without_the_hub_what_is_cached_is_used(hub, ask, monkeypatch):
    hub.repos = {QWEN: 503, SMOL: tiny()}
    assert "No embedded model is on this machine" in ask("choose")
    file = ask("fetch", SMOL)
    assert ask("choose") == SMOL
    hub.repos[QWEN] = ggufs("qwen-q4_k_m.gguf")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert ask("choose") == SMOL
    assert ask("fetch", SMOL) == file
    assert ask("check", QWEN).startswith("outage:")


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("o/r", ["m-q4_k_m.gguf"]),
        ("o/r:F16", ["m-f16.gguf"]),
        ("o/r/m-bf16.gguf", ["m-bf16.gguf"]),
        ("o/r:q8_0", ["big/m-Q8_0-00001-of-00002.gguf", "big/m-Q8_0-00002-of-00002.gguf"]),
    ],
)
def test_only_the_wanted_gguf_is_downloaded_and_only_once(hub, ask, monkeypatch, name, wanted):
    hub.repos["o/r"] = ggufs("m-bf16.gguf", "m-f16.gguf", "m-q2_k.gguf", "m-q4_k_m.gguf", *wanted)
    file = ask("fetch", name)
    assert file.endswith(wanted[0].split("/")[-1])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert ask("fetch", name) == file
    assert hub.downloads == wanted


def test_a_model_that_cannot_be_had_says_why(hub, ask):
    hub.repos = {"o/r": ggufs("m-q2_k.gguf"), "o/gated": {"m.gguf": None}, "o/pickle": {"model.bin": b""}}
    assert ask("check", "o/r") == "None"
    assert ask("check", "o/typo").startswith("access: The Hugging Face hub does not serve o/typo")
    assert "m-q2_k.gguf" in ask("fetch", "o/r:Q8_0")
    assert "is gated" in ask("fetch", "o/gated")
    assert "no GGUF and no safetensors" in ask("fetch", "o/pickle")
    assert hub.downloads == []


def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, ask):
    hub.repos["o/r"] = {**tiny({"architectures": ["OwnCode"]}), "modeling.py": b""}
    assert "the architecture OwnCode" in ask("fetch", "o/r")
    assert all(file.endswith(".json") for file in hub.downloads)


@pytest.mark.parametrize("name", ["../out/m.gguf", "../out/none.gguf", "{out}/m.gguf", "link.gguf", "folder"])
def test_a_record_cannot_name_a_file_outside_itself(root, name):
    out = save(root.parent / "out", ggufs("m.gguf"))
    (root / "link.gguf").symlink_to(out / "m.gguf")
    (save(root / "folder", tiny()) / "chat_template.jinja").symlink_to(out / "m.gguf")
    with pytest.raises(KessError, match=r"outside the record.*KESS_MODELS_DIR"):
        Embedded(name.format(out=out), root)


def test_the_models_folder_is_allowed_and_searched(root, monkeypatch):
    out = save(root.parent / "out", ggufs("m.gguf"))
    monkeypatch.setenv("KESS_MODELS_DIR", str(out))
    for name in ("m.gguf", "../out/m.gguf", str(out / "m.gguf")):
        assert weights.locate(name, root) == out / "m.gguf"


@pytest.mark.parametrize("prefix", ["", "local/"])
def test_a_chosen_path_is_named_by_its_last_part(root, monkeypatch, prefix):
    out = save(root.parent / "out", ggufs("m.gguf", "other.gguf"))
    monkeypatch.setenv("KESS_LOCAL_MODEL", f"{prefix}{out / 'm.gguf'}")
    assert weights.choose() == "m.gguf"
    assert weights.locate("m.gguf", root) == out / "m.gguf"
    with pytest.raises(KessError, match="outside the record"):
        weights.locate(str(out / "other.gguf"), root)
    monkeypatch.setenv("KESS_LOCAL_MODEL", f"{prefix}o/r:Q8_0")
    assert weights.choose() == "o/r:Q8_0"


@pytest.mark.parametrize("name", ["", ".", "word", "a/b/c", "a/b:", "models/none.gguf", "a\0b", "x" * 300])
def test_a_bad_name_is_refused_at_once(root, name):
    with pytest.raises(KessError):
        Embedded(name, root)


def test_a_folder_is_converted_once_and_again_when_it_changes(root):
    folder = save(root / "m", tiny())
    file = weights.fetch(folder, "m")
    written = file.stat().st_mtime_ns
    assert weights.fetch(folder, "m").stat().st_mtime_ns == written
    rows = {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type).round()[:8, 0].tolist()
        for tensor in gguf.GGUFReader(file).tensors
        if len(tensor.shape) == 2
    }
    assert rows["blk.0.attn_v.weight"] == [0, 1, 2, 3, 4, 5, 6, 7]
    assert rows["blk.0.attn_q.weight"] == rows["blk.0.attn_k.weight"] == [0, 2, 1, 3, 4, 6, 5, 7]
    (folder / "config.json").write_bytes(tiny({"rope_theta": 5})["config.json"])
    assert weights.fetch(folder, "m") != file


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (tiny({"rope_scaling": {"rope_type": "llama3"}}), "rope_scaling"),
        (tiny({"rope_parameters": {"rope_type": "yarn"}}), "rope_scaling"),
        (tiny(tokenizer={"pre_tokenizer": {"type": "Metaspace"}}), "its tokenizer"),
        (tiny(tensors={"model.layers.0.self_attn.q_norm": (4,)}), "q_norm"),
        (tiny(tensors={"model.norm": None}), "model.norm.weight' is missing"),
        (tiny({"intermediate_size": 64}), "size that config.json gives"),
        ({**tiny(), "config.json": b"{"}, "config.json is not JSON"),
        ({**tiny(), "config.json": b"[]"}, "damaged"),
        ({**tiny(), "model.safetensors": b"version https://git-lfs"}, "not a safetensors file"),
        ({**tiny(), "model.safetensors": tiny()["model.safetensors"][:-9]}, "cut short"),
        ({**tiny(), "model.safetensors": tiny()["model.safetensors"][:-4] + b"\xff" * 4}, "not numbers"),
    ],
)
def test_what_cannot_be_converted_rightly_is_refused_and_leaves_nothing(root, files, cause):
    save(root / "m", files)
    with pytest.raises(KessError, match=cause):
        Embedded("m", root).prepare()
    assert [file for file in (root.parent / "cache").rglob("*.*") if file.suffix != ".lock"] == []


@pytest.mark.parametrize("data", [b"", b"<html>", b"GGUF", b"GGUF" + b"\xff" * 99, b"GGUF" + bytes(99)])
def test_a_corrupt_gguf_is_named(root, data):
    (root / "m.gguf").write_bytes(data)
    with pytest.raises(KessError, match=r"m\.gguf is damaged"):
        Embedded("m.gguf", root).prepare()


def test_a_cache_that_cannot_be_written_names_the_fix(root):
    (root.parent / "cache").write_text("")
    with pytest.raises(KessError, match="KESS_CACHE_DIR"):
        weights.fetch(save(root / "m", tiny()), "m")
