import json
import socket
import socketserver
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler

import pytest

from kess.errors import KessError
from kess.orchestrator import notices

TOKEN = "s3cret-token"
HOSTILE = "<!channel> @everyone <@U1> @vera <script>x</script> \x1b[2J 夜"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(500 if "broken" in self.path else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                mail = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.got.append(message_from_bytes(mail, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.got, server.host = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with serving(Webhook) as server:
        yield server


@pytest.mark.parametrize("blank", ["", " , \n"])
def test_without_an_address_nothing_is_sent(monkeypatch, blank):
    monkeypatch.setenv("KESS_NOTIFY", blank)
    assert not notices.configured()
    assert notices.send("Title", "Body") is None
    assert "not set" in notices.check()


@pytest.mark.parametrize("between", [" ", ",", ",\n  "])
def test_every_address_gets_the_notice_and_a_check_sends_none(monkeypatch, hook, between):
    monkeypatch.setenv("KESS_NOTIFY", f"json://{hook.host}/a,b{between}json://{hook.host}/c\n")
    assert notices.configured()
    assert "2 services" in notices.check()
    assert not hook.got
    assert notices.send("It waits", "Two\nlines") is None
    assert [(each["title"], each["message"]) for each in hook.got] == [("It waits", "Two\nlines")] * 2


def test_untrusted_text_keeps_its_words_and_mentions_nobody(monkeypatch, hook):
    monkeypatch.setenv("KESS_NOTIFY", f"json://{hook.host}/")
    assert notices.send(HOSTILE, HOSTILE) is None
    for text in (hook.got[0]["title"], hook.got[0]["message"]):
        assert not any(each in text for each in ("<!channel", "@everyone", "@U1", "@vera", "<script", "\x1b"))
        assert text.replace("\u200b", "") == HOSTILE.replace("\x1b", "␛")


def test_mail_carries_no_html_and_no_header_of_the_text(monkeypatch):
    with serving(Mailbox) as box:
        monkeypatch.setenv("KESS_NOTIFY", f"mailto://{box.host}?from=kess@example.org&to=you@example.org")
        assert notices.send("Waits\nBcc: other", "<b>bold</b> & more") is None
    [mail] = box.got
    assert (mail["Subject"], mail["Bcc"]) == ("Waits Bcc: other", None)
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().replace("\u200b", "").strip() == "<b>bold</b> & more"


def test_failures_stop_no_other_service_and_give_away_no_address(monkeypatch, hook, capfd):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        silent = f"json://127.0.0.1:{mute.getsockname()[1]}/{TOKEN}?rto=0.2"
        entries = [TOKEN, f"json://{hook.host}/broken/{TOKEN}", silent, f"json://{hook.host}/"]
        monkeypatch.setenv("KESS_NOTIFY", " ".join(entries))
        fault = notices.send("Title", "")
    assert fault == (
        "A notice was not delivered: in KESS_NOTIFY, entry 1 is malformed, "
        "entry 2 did not take it and entry 3 did not take it."
    )
    assert len(hook.got) == 2
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_check_names_the_malformed_entry_by_position(monkeypatch, hook):
    monkeypatch.setenv("KESS_NOTIFY", f"json://{hook.host}/ nosuch://{TOKEN}")
    with pytest.raises(KessError, match="entry 2 of 2") as caught:
        notices.check()
    assert TOKEN not in str(caught.value)
