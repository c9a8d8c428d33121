import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from chromium import served
from revised import keep

NOTE = "conversations/2026-03-01-kettle"


def get(url, path, method="GET", **headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): headers[name] for name in headers})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read().decode()


def test_it_follows_the_record_and_changes_nothing_in_it(record):
    record.write(f"{NOTE}.md", "# Kettle\n\nThé vert.\n")
    record.write("conversations/urn.MARKDOWN", "# Urn\n")
    before = record.state()
    with served(record) as (url, process):
        assert url.startswith("http://127.0.0.1:")
        status, headers, text = get(url, "/?from=here")
        assert status == 200 and "Kettle" in text
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        _, headers, text = get(url, f"/{NOTE}.md")
        assert headers["Content-Type"] == "text/plain; charset=utf-8" and "Thé vert." in text
        assert get(url, "/conversations/urn.MARKDOWN")[1]["Content-Type"] == headers["Content-Type"]
        assert get(url, "/search.js", "HEAD")[1]["Content-Type"] == "text/javascript; charset=utf-8"

        record.write(f"{NOTE}.md", "# Kettle\n\nOolong, after all.\n")
        assert "Oolong" not in get(url, f"/{NOTE}.html", Sec_Fetch_Mode="cors")[2]
        assert "Oolong" in get(url, f"/{NOTE}.html", Sec_Fetch_Mode="navigate")[2]

        config = record.read("kess.toml")
        record.write("kess.toml", "format = [")
        assert "Oolong" in get(url, f"/{NOTE}.html")[2]
        record.write("kess.toml", config)

        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=60)
    assert process.returncode == 0 and "GET" not in said and "Traceback" not in said
    assert "not rebuilt" in said and "kess.toml" in said
    assert record.state() == before


def test_it_follows_a_standing_document_and_its_commit(record):
    keep(record, {"docs/keys.md": "# Keys\n\nWith the porter.\n"})
    with served(record) as (url, _):
        record.write("docs/keys.md", "# Keys\n\nUnder the mat.\n")
        text = get(url, "/documents/docs/keys.html")[2]
        assert "Under the mat" in text and "not committed" in text
        record.git("commit", "-qam", "Move the keys")
        assert "not committed" not in get(url, "/documents/docs/keys.html")[2]


def test_it_gives_out_the_site_alone_and_only_to_this_machine(record, tmp_path):
    record.write(f"{NOTE}.md", "# Kettle\n")
    (secret := tmp_path / "secret.txt").write_text("private")
    with served(record) as (url, _):
        port = urlsplit(url).port
        assert get(url, "/", Host=f"localhost:{port}")[0] == 200
        for host in ("example.test", f"127.0.0.1.example.test:{port}", ""):
            assert get(url, "/", Host=host)[0] == 403
        (top,) = tmp_path.glob("kess-site-*")
        (top / "link.txt").symlink_to(secret)
        (top / "folder").symlink_to(tmp_path)
        assert get(url, "/link.txt")[0] == get(url, "/folder/secret.txt")[0] == 404
        climbs = [f"/{up * 20}{secret}" for up in ("../", "%2e%2e%2f")]
        for path in (
            "/conversations/",
            "/conversations",
            f"/{secret}",
            "/%00",
            "/%ff",
            "/" + "a" * 5000,
            *climbs,
        ):
            assert get(url, path)[0] == 404, path


def test_a_port_that_is_taken_is_named(record):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = record.kess("site", "serve", "--port", port, code=2).stderr
    assert f"port {port}" in said and "--port 0" in said
