"""A bare repository in a temporary folder, and clones of it."""

from collective import Collective


class Hub:
    """`first` is the record that it was made from."""

    def __init__(self, record, sync=True):
        self.first, self.path = record, record.root.parent / "hub.git"
        record.git("init", "-q", "--bare", "--initial-branch=main", self.path)
        record.git("remote", "add", "origin", self.path)
        if sync:
            record.write("kess.toml", record.read("kess.toml") + '\n[sync]\nremote = "origin"\n')
            record.git("commit", "-qm", "Sync", "kess.toml")
        record.git("push", "-q", "origin", "main")

    def clone(self, name="second", *options):
        clone = Collective(self.path.parent, self.first.wire, name)
        clone.git("clone", "-q", *options, self.path.as_uri(), ".")
        return clone

    def git(self, *arguments):
        return self.first.git("--git-dir", self.path, *arguments)

    def head(self):
        return self.git("rev-parse", "main")

    def claims(self):
        return self.git("for-each-ref", "--format=%(refname)", "refs/kess").split()

    def hook(self, script):
        path = self.path / "hooks/pre-receive"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path


def commit(clone, files, push=False):
    """Commit these texts by name, as a person would."""
    for name, text in files.items():
        clone.write(name, text)
    clone.git("add", "--", *files)
    clone.git("commit", "-qm", "Edit", "--", *files)
    if push:
        clone.git("push", "-q", "origin", "main")
