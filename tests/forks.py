"""Runs each command in a fork of one process that has loaded kess, since loading is most of what a command costs.

A fork has its own memory, environment, folder and streams, so nothing passes from one command to the next.
"""

import atexit
import gc
import json
import logging
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack, suppress
from importlib import import_module

# Python, or a library as it is imported, reads these once. A fork would not notice them.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "MALLOC_")
# What kess imports only when it needs it.
LIBRARIES = ("apprise", "genai_prices.data", "jsonschema", "rich.console", "rich.progress")


class Forks:
    def __init__(self, env):
        self._env = env
        self._socket, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self._server = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()])
        # While true, the server runs commands itself, and so compiles the patterns and templates for all its forks.
        self.rehearsing = False

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._server.kill()
        self._server.wait()
        self._socket.close()

    def can_run(self, env):
        """Whether a fork would behave as a new process does in this environment."""
        return env.get("PATH") == self._env["PATH"] and not any(
            name.startswith(READ_AT_START) for name in env
        )

    def run(self, arguments, cwd, env, stdin, timeout):
        """The exit code, stdout and stderr of a command. The code is None if the command was killed."""
        request = {"arguments": arguments, "cwd": str(cwd), "env": env, "fork": not self.rehearsing}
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
            return code, streams[1].read(), streams[2].read()


def serve(requests):
    load()
    while True:
        gc.freeze()
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 4)
        with socket.socket(fileno=descriptors[0]) as caller, caller.makefile("rw") as line:
            request = json.loads(line.readline())
            if not request["fork"]:
                print(os.getpid(), file=line, flush=True)
                print(run(request, descriptors[1:]), file=line, flush=True)
                logging.getLogger("kess").handlers.clear()
                tempfile.tempdir = None
            elif os.fork() == 0:
                try:
                    print(os.getpid(), file=line, flush=True)
                    code = run(request, descriptors[1:])
                    finish()
                    print(code, file=line, flush=True)
                finally:
                    os._exit(0)
        for descriptor in descriptors[1:]:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def load():
    gc.disable()
    package = import_module("kess")
    ours = [module.name for module in pkgutil.walk_packages(package.__path__, "kess.")]
    for name in (*ours, *LIBRARIES):
        # An extra may be missing. Any other fault shows when a command imports the module.
        if name != "kess.__main__":
            with suppress(ImportError):
                import_module(name)
    gc.enable()


def run(request, streams):
    """Do what `python -m kess` does, and return the exit code."""
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[1:] = request["arguments"]
    try:
        import_module("kess.cli").main()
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
    serve(socket.socket(fileno=int(sys.argv[1])))
