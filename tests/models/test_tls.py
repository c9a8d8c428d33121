import ssl
import subprocess

from collective import Collective
from wire import Wire


def test_each_wire_format_speaks_only_to_a_server_that_is_trusted(tmp_path, forks):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
    making = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate)
    subprocess.run([*making, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Wire(tls) as wire:
        lab = Collective(tmp_path, wire)
        del lab.env["SSL_CERT_DIR"]
        lab.kess("init")
        lab.edit("kess.toml", "anthropic/claude-opus-5-6", "lab/opus")
        server = f'[providers.lab]\nbase_url = "{wire.url}/v1"\n[prices."lab/opus"]\ninput = 1\noutput = 1\n'
        lab.write("kess.toml", f"{lab.read('kess.toml')}\n{server}")
        said = lab.kess("doctor", code=None).stdout
        for provider in ("anthropic", "ollama", "lab"):
            assert f"{provider} could not be reached. Check the network and that its certificate" in said
        lab.env["SSL_CERT_FILE"] = str(certificate)
        assert lab.ask()["outcome"] == "recorded"
        assert {call.wire for call in wire.calls} == {"anthropic", "ollama", "openai"}
