"""Runs each command in a fork of one process that has loaded kess, since loading is most of what a command costs.

A fork has its own memory, environment, folder and streams, so nothing passes from one command to the next.
All forks share one hash seed, and have every SDK loaded. A test of either needs a new process.
"""

import atexit
import gc
import json
import logging
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack, suppress
from importlib import import_module

# Python or the C library reads these once, so a fork would not notice them.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "MALLOC_")
# What kess imports only when it needs it.
LIBRARIES = ("apprise", "genai_prices.data", "jsonschema", "rich.console", "rich.progress")
# The first reads its address as it is imported. The second is large, and no fork serves it.
LEFT_TO_THE_FORK = ("huggingface_hub", "mcp")


class Forks:
    """The tests' end of the server, which is this file run as a program."""

    def __init__(self, env):
        self._path = env["PATH"]
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self._server = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()])
        # While true, the server runs commands itself, and so compiles patterns and templates for all its forks.
        self.rehearsing = False

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._socket.close()
        self._server.wait()

    def can_run(self, env):
        """Whether a fork would behave as a new process does. GitPython looks for git as it is imported."""
        return env.get("PATH") == self._path and not any(name.startswith(READ_AT_START) for name in env)

    def run(self, arguments, cwd, env, stdin, timeout):
        """What `python ARGUMENTS` gives. The exit code is None if the command was killed."""
        request = {"arguments": arguments, "cwd": cwd, "env": env, "fork": not self.rehearsing}
        with ExitStack() as stack:
            streams = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
            streams[0].write(stdin or "")
            streams[0].seek(0)
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._socket, [b"."], [file.fileno() for file in (theirs, *streams)])
            with ours, ours.makefile() as replies:
                ours.settimeout(timeout)
                ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
                pid = int(replies.readline())
                try:
                    code = json.loads(replies.readline() or "null")
                except BaseException:
                    os.kill(pid, signal.SIGKILL)
                    raise
            for stream in streams:
                stream.seek(0)
            return subprocess.CompletedProcess(arguments, code, streams[1].read(), streams[2].read())


def serve(requests):
    """Answer each request with a process id, and then with an exit code, until the tests hang up."""
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        connection, *streams = descriptors
        # A collection in a fork would touch, and so copy, all that is loaded.
        gc.freeze()
        with socket.socket(fileno=connection) as caller, caller.makefile("rw") as line:
            request = json.loads(line.readline())
            if not request["fork"]:
                print(os.getpid(), file=line, flush=True)
                print(run(request, streams), file=line, flush=True)
                logging.getLogger("kess").handlers.clear()
                tempfile.tempdir = None
            elif os.fork() == 0:
                try:
                    print(os.getpid(), file=line, flush=True)
                    code = run(request, streams)
                    finish()
                    print(code, file=line, flush=True)
                finally:
                    os._exit(0)
        for stream in streams:
            os.close(stream)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while True:
            os.wait()


def load():
    """Import all that can be. An extra may be missing, and any other fault shows when a command meets it."""
    gc.disable()
    sys.modules.update(dict.fromkeys(LEFT_TO_THE_FORK))
    ours = [module.name for module in pkgutil.walk_packages(import_module("kess").__path__, "kess.")]
    ours.remove("kess.__main__")
    for name in (*ours, *LIBRARIES):
        with suppress(ImportError):
            import_module(name)
    for name in LEFT_TO_THE_FORK:
        del sys.modules[name]
    gc.enable()


def run(request, streams):
    """Run `-m MODULE ...` or `SCRIPT ...` as Python does, and return the exit code."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    first, *rest = request["arguments"]
    try:
        if first == "-m":
            sys.argv = rest
            runpy.run_module(rest[0], run_name="__main__")
        else:
            sys.argv = [first, *rest]
            runpy.run_path(first, run_name="__main__")
    except SystemExit as end:
        return int(end.code or 0)
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def finish():
    """End as Python does, but without freeing every module, which takes longer than most commands."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()


if __name__ == "__main__":
    load()
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
