import subprocess

import pytest

from kess.git import tracked


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("POLICY.md", "POLICY.md", True),
        ("docs/POLICY.md", "POLICY.md", False),
        ("docs/a.md", "docs/*.md", True),
        ("docs/deep/a.md", "docs/*.md", False),
        ("docs/a.md", "docs/**/*.md", True),
        ("docs/deep/er/a.md", "docs/**/*.md", True),
        ("other/a.md", "docs/**/*.md", False),
        ("[draft] plan.md", "[draft] plan.md", True),
        ("a" * 200 + ".md", "*a" * 100 + "b", False),
        ("a/" * 60 + "b.md", "**/a/" * 50 + "c.md", False),
    ],
)
def test_a_pattern_matches_by_the_parts_of_a_path(name, pattern, expected):
    assert tracked.matches(name, pattern) is expected


def test_markdown_is_only_what_is_tracked_open_and_reached_by_no_link(tmp_path):
    root = tmp_path / "record"
    for name in ("a.md", "b.txt", "docs/B.MD", "ignored.md", ".ssh/notes.md", "moved/c.md", "gone.md"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text\n")
    (root / "link.md").symlink_to("a.md")
    assert tracked.markdown(root) == []

    for command in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)
    (root / ".gitignore").write_text("ignored.md\n")
    (root / "untracked.md").write_text("text\n")
    (root / "gone.md").unlink()
    (root / "moved").rename(tmp_path / "outside")
    (root / "moved").symlink_to(tmp_path / "outside")
    assert tracked.markdown(root) == ["a.md", "docs/B.MD"]
