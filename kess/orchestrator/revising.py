"""The revisions that Kess may raise itself: of a document that a decision or a ruling has made untrue."""

from kess.deliberation import briefing
from kess.deliberation.look import Decided, Review
from kess.evidence.masking import masked
from kess.orchestrator.briefing import documents as briefed
from kess.orchestrator.briefing.bounds import FULL
from kess.orchestrator.situation import Situation
from kess.record.agenda import CLOSED, Agenda
from kess.record.folder import CHARTER
from kess.text import one_line, stem
from kess.views import documents
from kess.views.search import terms
from kess.views.standing import Standing

# How many of the latest decisions a look sets beside the documents, and how long each may be.
MOST_DECISIONS, DECISION_CHARS = 12, 600


def title(path: str, question: str) -> str:
    return f"Bring {path} up to date with the decision on: {one_line(question, 200)}"


def under_way(situation: Situation, current: Agenda) -> set[str | None]:
    """The documents of which a revision is on the agenda, or waits on a person."""
    asked = [thread.revise for thread in current.threads.values() if thread.status not in CLOSED]
    return {*asked, *(proposal.revises for proposal in situation.undecided)}


def review(situation: Situation, current: Agenda) -> Review | None:
    """The documents beside what was decided since each was last revised. None if there is nothing to compare."""
    folder, config = situation.folder, situation.config
    # The charter binds the decisions, and not they the charter.
    passed_over = {CHARTER, *under_way(situation, current)}
    texts = {
        name: text for name, text in documents.read_all(folder, config).items() if name not in passed_over
    }
    if not texts:
        return None
    standing = Standing(folder, config)
    revised = dict.fromkeys(texts, "")
    for summary in standing.summaries:
        if summary.revises in revised:
            revised[summary.revises] = summary.date

    def decided_at(path: str) -> str:
        summary = standing.by_path[path]
        return max(summary.date, standing.succession.ruled(summary))

    waiting = {proposal.conversation for proposal in situation.undecided}
    dropped = {(item.revise, item.after) for item in current.threads.values() if item.status == "dropped"}
    decisions: list[Decided] = []
    for summary in sorted(standing.current(), key=lambda summary: decided_at(summary.path), reverse=True):
        name = stem(summary.path)
        if summary.revises or (name in waiting and not summary.ruled):
            continue
        unseen = [
            path
            for path in texts
            if decided_at(summary.path) >= revised[path] and (path, name) not in dropped
        ]
        if unseen:
            front = summary.front()
            whose = "A person's ruling" if front.ruling else "Position"
            words = f"{one_line(front.title, 200)} {whose}: {front.position} {standing.fate(summary).words}"
            decisions.append(
                Decided(name, front.title, one_line(masked(words), DECISION_CHARS), tuple(unseen))
            )
        if len(decisions) == MOST_DECISIONS:
            break

    subject = set().union(*(terms.stems(decided.text) for decided in decisions))
    behind = {path: texts[path] for decided in decisions for path in decided.unseen_by}
    shown = briefed.fitted(behind, [subject], FULL.documents)
    if not shown:
        return None
    return Review({document.path: briefing.document(document) for document in shown}, decisions)
