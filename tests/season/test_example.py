"""The record in `examples/skerry`, which large language models wrote through a relay."""

import html
import re
import shutil
from pathlib import Path

import pytest
from amended import dead_links

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/skerry"


@pytest.fixture
def example(empty):
    shutil.copytree(EXAMPLE, empty.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("site", ".kess"))
    empty.git("init", "--quiet")
    empty.git("add", ".")
    empty.git("-c", "user.name=Reader", "-c", "user.email=reader@example.org", "commit", "-qm", "Copy it")
    return empty


def words(markup):
    return len(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def test_it_verifies_and_its_site_builds(example):
    count = len(list(EXAMPLE.glob("conversations/*/*.md")))
    assert f"{count} conversations: {count} verified. No fault." in example.kess("verify").stdout
    example.kess("site", "build")
    assert len(list(example.root.glob("site/conversations/*/*.html"))) >= count >= 7
    assert dead_links(example) == []


def test_a_page_opens_with_a_short_memo_and_does_not_bury_its_answers(example):
    example.kess("site", "build")
    for conversation in EXAMPLE.glob("conversations/*/*.md"):
        page = example.read(f"site/{conversation.relative_to(EXAMPLE).with_suffix('.html')}")
        main = page[page.index("<main") : page.index("</main>")]
        # The folded prompts, the drawing and the list of contents are no prose.
        prose = re.sub(r"(?s)<(details|svg|nav)\b.*?</\1>", "", main)
        answers = re.findall(r'(?s)<div class="point".*?<a class="number"', prose)
        memo = re.split(r'<section id="question"|<div class="turns', prose)[0]
        memo = memo[memo.index('<section id="position"') :]
        ratio = words(prose) / sum(words(answer + ">") for answer in answers)
        print(f"{conversation.stem}: {words(memo)} words of memo, {ratio:.2f} times its answers")
        # The pages with a draft and with a prediction miss the target that the others keep.
        is_longer = re.search("(?m)^(revises|predictions):", conversation.read_text(encoding="utf-8"))
        limit = 2 if is_longer else 1.8
        assert words(memo) <= 300 and ratio <= limit
