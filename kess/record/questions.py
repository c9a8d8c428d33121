"""When two conversations are on the same question, so that the later supersedes the earlier."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b

from kess import legacy
from kess.record.conversation import Document
from kess.record.minutes import Plan


def key_of(question: str) -> str:
    """Only case, spacing and closing marks are passed over: `C++` is not `C#`, nor `<` the same as `>`."""
    plain = " ".join(unicodedata.normalize("NFKC", question).casefold().split()).rstrip(" ?.!。؟")
    return _digest(plain)


def same_words(first: str | None, second: str | None) -> bool:
    """Whether two positions differ in no more than `key_of` passes over."""
    return key_of(first or "") == key_of(second or "")


def narrowed(
    wording: str, notes: str, hashes: Iterable[str] = (), after: str | None = None, ticket: str | None = None
) -> str:
    """The key of a wording together with what came with it: notes, attachments, and what it follows up."""
    # A ticket's notes change with each comment, and it is still the same question.
    subject = ticket or " ".join(unicodedata.normalize("NFC", notes).split())
    given = [subject, " ".join(sorted(hashes)), after or ""]
    return _digest("\n".join([wording, *given])) if any(given) else wording


def revision_of(plan: Plan | None) -> list[str]:
    """What counts among a question's hashes if it revises a document. Another text makes it another question."""
    return [f"{plan.revises}@{plan.revised.digest}"] if plan and plan.revised else []


def question_key(document: Document) -> str:
    """The key of its wording. A document that asks nothing, such as "Meeting notes", shares it with no other."""
    question = posed(document)
    if question:
        return key_of(question)
    # `key_of` takes out line ends, so this is no question's key.
    return _digest(f"\n{document.conversation.path!a}")


def posed(document: Document) -> str:
    """Its question. An older document has one only if it labels it, or if its title has a question mark."""
    front = document.conversation
    if front.status != "unverifiable":
        return asked(document)
    if labelled := legacy.question(document.sections):
        return labelled
    return front.title if re.search("[?？؟]", front.title) else ""


def asked(document: Document) -> str:
    """The whole question, of which the title is the first line."""
    title = document.conversation.title
    for section in document.sections:
        if section.heading == "Question" and not section.turn and section.blocks:
            first = section.blocks[0]
            whole = first.text.lstrip()
            return whole if first.kind == "quote" and whole.startswith(title) else title
    return title


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
