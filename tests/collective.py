"""A record in a temporary folder, driven through the real command line, and the replies that its models give."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import frontmatter

QUESTION = "Should the reading room close at night?"
PROMPTS = Path(__file__).parents[1] / "kess" / "prompts"
AGENDA = "state/open-threads.json"
# What `Collective.asked` gives for a run in which nothing fails, and what a call costs on the lab's models.
WHOLE_RUN = ["framing", "framing", "framing", "maren", "pip", "synthesis", "vera"]
CALL_USD = (100 * 2.0 + 50 * 10.0) / 1e6
# Without the last two, Python would quietly switch to UTF-8.
ASCII_LOCALE = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
# Each agent of the default roster: a word of its lens, its framing, its answer.
LENSES = {"maren": "first principles", "vera": "evidence and consequences", "pip": "plain view"}
FRAMINGS = {
    "maren": "Who is a library for, and what does closing take for granted?",
    "vera": "Count the heating bill against the visitors after ten.",
    "pip": "Picture a stranger arriving at midnight: what happens?",
}
ANSWERS = {
    "maren": "Keep it open, since closing decides who the room is for.\n\nShift workers have no other hour.",
    "vera": "Close it: nights are a third of the budget.\n\n- Heating doubled.\n- Six people come.",
    "pip": "Stay open, because nurses and bakers come at night.\n\nA locked door turns them away for good.",
}


def step(call):
    """Which prompt a call carries: framing, answer, synthesis, repair, challenge, amendment, reply, look, …."""
    marks = {
        "look": "You may raise one question",
        "outdated": "Does one of them contradict a document",
        "vetting": "worth a group's time",
        "roll-call": "can be reached",
        "briefing": "<index>",
        "reply": "<summary>",
        "challenge": "<memo>",
        "amendment": "These speakers challenge that",
    }
    if found := [
        name for name, mark in marks.items() if mark in call.text and "cannot be used" not in call.text
    ]:
        return found[0]
    if "cannot be used as it is" in call.text:
        return "repair"
    return "synthesis" if "Speaker A:" in call.text else "framing" if "<lens>" in call.text else "answer"


def agent(call):
    """Whom a framing or an answer is for."""
    return next(name for name in LENSES if LENSES[name] in call.text or FRAMINGS[name] in call.text)


def point(call, words):
    """The blind id of the point that holds these words."""
    return re.search(rf"\[([A-Z]\.\d+)\] [^\n]*{re.escape(words)}", call.text)[1]


def synthesis(call, **changes):
    """A sound synthesis of whatever answers the call holds. The one that says "Close it" dissents."""
    firsts = re.findall(r"^\[([A-Z]\.1)\] ", call.text, re.MULTILINE)
    against = [point(call, "Close it")] if "Close it" in call.text else []
    for_it = [each for each in firsts if each not in against]
    agreement = {"claim": "Night readers have nowhere else.", "points": for_it, "reasons": "different"}
    data = {
        "agreements": [agreement] if len(for_it) > 1 else [],
        "tensions": [{"claim": "Access against cost.", "points": firsts, "type": "value"}],
        "position": {
            "claim": "Keep the room open at night.",
            "reasons": "Access outweighs heat.",
            "points": for_it,
        },
        "dissent": [{"claim": "Nights cost too much.", "points": against}] if against else [],
        "needs_human": False,
    }
    return json.dumps(data | changes)


def look(question=""):
    """The reply of a look that raises this question, or declines."""
    return json.dumps(
        {"reason": "A gap.", "question": question, "decision": "raise" if question else "decline"}
    )


def script(call):
    others = {
        "look": look(),
        "vetting": '{"reason": "Open.", "verdict": "worth asking"}',
        "outdated": '{"reason": "None.", "document": "none", "decision": "none"}',
        "roll-call": "Here.",
        "briefing": "none",
        "reply": '{"comment": "It has me right.", "verdict": "fair"}',
        "challenge": '{"challenge": "", "points": [], "kind": "pass"}',
    }
    if step(call) in others:
        return others[step(call)]
    if step(call) in ("synthesis", "repair"):
        return synthesis(call)
    return (FRAMINGS if step(call) == "framing" else ANSWERS)[agent(call)]


def until(condition):
    """Wait for another process. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Collective:
    # conftest.py sets these two for the tests. Without them, as in a benchmark, a command costs what it costs a user.
    forks = None
    shortcuts: ClassVar = {}

    def __init__(self, home, wire, name="record"):
        self.root = Path(home) / name
        self.root.mkdir(exist_ok=True)
        self.wire = wire
        wire.script = script
        # Nothing of the person who runs the tests gets in: no key, no address, no git identity.
        self.env = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
        self.env |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": str(home)}
        self.env |= {"HF_ENDPOINT": wire.url, **wire.env, **self.shortcuts}

    def environment(self, changes):
        return {key: value for key, value in (self.env | (changes or {})).items() if value is not None}

    def start(self, *arguments, env=None, **options):
        """A command as a new process."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.root, "env": self.environment(env), "encoding": "utf-8", **pipes, **options}
        return subprocess.Popen([sys.executable, "-P", "-m", "kess", *map(str, arguments)], **options)

    def python(self, *arguments, env=None, cwd=None, stdin=None, timeout=600, fresh=False, **options):
        """Run `-m MODULE ...` or `SCRIPT ...` to its end. A None in `env` unsets.

        It runs in a fork, unless `fresh`, options for Popen or the environment call for a new process.
        """
        arguments, cwd, env = list(map(str, arguments)), cwd or self.root, self.environment(env)
        if self.forks and self.forks.can_run(env) and not fresh and not options:
            return self.forks.run(arguments, cwd, env, stdin, timeout)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        command = [sys.executable, "-P", *arguments]
        return subprocess.run(command, cwd=cwd, env=env, input=stdin or "", timeout=timeout, **options)

    def kess(self, *arguments, code=0, **options):
        """Run a command and check its exit code, unless `code` is None."""
        done = self.python("-m", "kess", *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.kess(*arguments, "--json", **options).stdout)

    def git(self, *arguments, check=True):
        person = ["-c", "user.name=Operator", "-c", "user.email=operator@example.org"]
        command = ["git", *person, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def override(self, rule):
        """Answer by `rule`, and by the usual script where it returns None."""
        self.wire.script = lambda call: script(call) if (reply := rule(call)) is None else reply

    def answer(self, **replies):
        """Have these agents answer so, and all else go by the usual script."""
        self.override(lambda call: replies.get(agent(call)) if step(call) == "answer" else None)

    def judge(self, reply):
        """Have `reply(call)` be the synthesis and its repair."""
        self.override(lambda call: reply(call) if step(call) in ("synthesis", "repair") else None)

    def ask(self, question=QUESTION, **options):
        return self.json("ask", question, **options)

    def asked(self):
        """The steps since this was last called, in order of name, with the agent of each answer."""
        calls, self.wire.calls[:] = list(self.wire.calls), []
        return sorted(agent(call) if step(call) == "answer" else step(call) for call in calls)

    def agenda(self, *threads):
        """Commit these threads, or else one with the usual question and the id `night`."""
        self.write(AGENDA, json.dumps(threads or [{"id": "night", "title": QUESTION}]))
        self.git("commit", "-qm", "Set the agenda", AGENDA)

    def state(self):
        """The commit, and all that differs from it."""
        return self.git("rev-parse", "HEAD"), self.git("status", "--porcelain", "-uall")

    def is_clean(self):
        return not self.state()[1]

    def committed(self, site=True):
        names = self.git("show", "--name-only", "--format=").splitlines()
        return {name for name in names if site or not name.startswith("site/")}

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def logs(self):
        return [json.loads(path.read_bytes()) for path in sorted(self.root.glob("state/log/*/*.json"))]

    def calls(self, wanted):
        return [call for call in self.wire.calls if step(call) == wanted]

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def allow_replies(self):
        """The fixtures turn the right of reply off, to spare most tests its calls."""
        self.edit("kess.toml", "right_of_reply = false", "right_of_reply = true")
        self.git("commit", "-qm", "Ask for replies", "kess.toml")

    def keep_replies(self):
        """Override the prompt `reply`, which keeps that step in place of the challenge."""
        for name in ("reply.md", "reply.brief.md"):
            self.write(f"prompts/{name}", (PROMPTS / name).read_bytes())
        self.git("add", "prompts")
        self.git("commit", "-qm", "Word the right of reply", "prompts")
        self.allow_replies()

    def use_openai_wire(self):
        """Seat everyone on the wire whose client loads fastest, as lab/maren, lab/vera and so on."""
        names = iter(("kess", "maren", "vera", "pip"))
        text = re.sub(r'(?m)^model = ".*"', lambda _: f'model = "lab/{next(names)}"', self.read("kess.toml"))
        text += f'\n[providers.lab]\nbase_url = "{self.wire.url}/v1"\n'
        text += "".join(
            f'\n[prices."lab/{name}"]\ninput = 2.0\noutput = 10.0\n' for name in ("kess", *LENSES)
        )
        self.write("kess.toml", text)
        self.git("commit", "-qm", "Change the roster", "kess.toml")

    def threads(self):
        return {thread["id"]: thread for thread in json.loads(self.read("state/open-threads.json"))}

    def front(self, outcome):
        return frontmatter.loads(self.read(outcome["path"])).metadata

    def page(self, outcome):
        return self.read(f"site/{outcome['path'].removesuffix('.md')}.html")

    def receipts(self, kind=None):
        files = sorted(self.root.glob("conversations/*/receipts/*.jsonl"), key=lambda path: path.suffixes[-2])
        lines = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
        return [line for line in lines if kind in (None, line["kind"])]
