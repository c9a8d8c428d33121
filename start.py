#!/usr/bin/env python3
"""Run kess from a checkout, with nothing installed but Python and git.

    python3 start.py ARGUMENTS...    run `kess ARGUMENTS...`
    python3 start.py test [...]      run the tests
    python3 start.py test --all      also the slow ones, those with live models, a browser or Gitea, and of endurance

The first use makes .venv and installs the versions in requirements.lock.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install() -> None:
    sources = b"".join((ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml"))
    wanted, stamp = hashlib.sha256(sources + os.fsencode(ROOT)).hexdigest(), VENV / "installed"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing kess into .venv. This happens once.", file=sys.stderr)
    if subprocess.call([sys.executable, "-P", "-m", "venv", VENV], stdout=sys.stderr):
        sys.exit("Python could not make .venv. On Debian and Ubuntu, install the package python3-venv.")
    pip = [PYTHON, "-P", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    if subprocess.call(
        [*pip, "--no-compile", "-r", ROOT / "requirements.lock", "-e", ROOT], stdout=sys.stderr
    ):
        sys.exit("pip could not install kess; its message is above. Mend that, and run this again.")
    # pip would compile on one core. A file that fails here is compiled when it is imported.
    subprocess.call([PYTHON, "-P", "-W", "ignore", "-m", "compileall", "-qq", "-j", "0", VENV])
    stamp.write_text(wanted)


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"kess needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install()
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        # Many containers set this, and then every worker compiles every test anew.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        arguments = ["pytest", "-n", "auto", "--maxprocesses", "8", "--dist", "loadgroup", *arguments[1:]]
    else:
        arguments = ["kess", *arguments]
    # Without -P, a kess.py in the current folder, which may be a stranger's record, would run in place of kess.
    command = [str(PYTHON), "-P", "-m", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    # Replacing this process lets Ctrl-C and a scheduler's signals reach kess itself.
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
