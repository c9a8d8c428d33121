"""What `kess serve` refuses, and what it never serves."""

import re
import socket
from pathlib import Path

import pytest
from collective import QUESTION
from serving import serving, words


@pytest.mark.slow
def test_only_the_printed_address_gets_in_and_only_the_records_own_pages_come_out(lab):
    lab.answer(pip="Stay open <script>alert(1)</script>.")
    outcome = lab.ask()
    page = outcome["path"].removesuffix(".md") + ".html"
    lab.write(f"site/{page}", "<script>planted</script>")
    lab.write("site/extra.html", "<script>planted</script>")
    lab.write("conversations/extra.html", "<script>planted</script>")
    lab.write(".gitignore", "private.md\n")
    lab.write("private.md", "planted")
    (lab.root.parent / "outside.md").write_text("# planted\n")
    (lab.root / "conversations/linked.md").symlink_to(lab.root.parent / "outside.md")
    before = lab.state()

    with serving(lab, "--allow-host", "Kess.Example.net") as visitor:
        top, port, token = re.fullmatch(r"(http://127\.0\.0\.1:(\d+))/(\w{32})/", visitor.url).groups()
        guide = (Path(__file__).parents[2] / "docs/guide/browser.md").read_text(encoding="utf-8")
        assert f"\n{visitor.process.stderr.readline()}" in guide
        pause = visitor.form(kind="pause") | {"action": "pause"}
        for place in ("", "inbox", "act", "ask", "watch", "progress", "kess.css", "watch.js", page):
            for start in (top, f"{top}/{token[:-1]}", f"{top}/é"):
                for method in ("GET", "POST"):
                    refused = visitor.request(method, f"{start}/{place}", data=pause)
                    assert refused.status_code == 403 and token not in refused.text
        for headers in (
            {"Host": "stranger.example"},
            {"Host": "127.0.0.1.stranger.example"},
            {"Origin": "http://stranger.example"},
            {"Origin": f"http://127.0.0.1:{int(port) + 1}"},
            {"Origin": "null"},
        ):
            assert visitor.post("act", data=pause, headers=headers).status_code == 403
        for headers in (
            {"Host": "localhost:9000", "Origin": "http://localhost:9000"},
            {"Host": "kess.example.net"},
            {"Origin": "https://kess.example.net"},
        ):
            assert visitor.get("inbox", headers=headers).status_code == 200
        assert visitor.get(visitor.url.rstrip("/")).status_code == 200
        assert visitor.get("act", params=pause).status_code == 404

        shown = visitor.get(page)
        assert "Follow up on this" in shown.text and "<script" not in shown.text
        for answer in (shown, refused, visitor.get("inbox")):
            policy = answer.headers["content-security-policy"]
            assert (
                "default-src 'none'" in policy
                and "frame-ancestors 'none'" in policy
                and "unsafe" not in policy
            )
            assert answer.headers["referrer-policy"] == "same-origin" and "set-cookie" not in answer.headers
        source = visitor.get(outcome["path"])
        assert QUESTION in source.text and source.headers["content-type"].startswith("text/plain")
        assert source.headers["x-content-type-options"] == "nosniff"
        hidden = (".git/config", ".kess/.gitignore", "kess.toml", "private.md", "%2e%2e/outside.md", "%ff%00")
        planted = ("extra.html", "site/extra.html", "conversations/extra.html", "conversations/linked.md")
        for place in (*hidden, *planted):
            assert visitor.get(place).status_code == 404, place
        assert lab.state() == before

        assert "sundays" not in visitor.get("words/index.js").text
        lab.ask("Should it open on Sundays?")
        assert "Sundays" in words(visitor.get("positions.html"))
        assert "sundays" in visitor.get("words/index.js").text

        lab.write("kess.toml", "[broken")
        assert "kess.toml" in words(visitor.get("inbox"))
        assert "Until June" in visitor.act(pause, "pause", "Until June").text


def test_a_server_that_cannot_start_says_why(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in lab.kess("serve", "--port", taken.getsockname()[1], code=2).stderr
    assert "one name" in lab.kess("serve", "--port", 0, "--allow-host", "*", code=2).stderr
