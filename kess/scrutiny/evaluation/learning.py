"""The learned arm, which picks among the agents' answers by the outcomes of earlier questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kess.scrutiny.evaluation import marks
from kess.scrutiny.evaluation.marks import Arm, Pattern
from kess.scrutiny.evaluation.rows import Row

LEARNED = "learned"

Answers = Sequence[str | None]


class Learner:
    """Follows whichever rule has been right most often: the vote, the pattern of agreement, or one agent.

    A pattern learns slowly where there are many agents, and so leads only once it has done better than the rest.
    """

    def __init__(self) -> None:
        # Both count right answers. An agent, and the rule that follows it, go by the agent's place.
        self._by_rule: Counter[str | int] = Counter()
        self._by_pattern: dict[Pattern, Counter[int]] = defaultdict(Counter)

    def choose(self, question: str, answers: Answers) -> str | None:
        """One of the answers, or None if no agent gave one. Of rules that are level, the first leads."""
        advice = self._advice(question, answers)
        if not advice:
            return None
        leader = max(advice, key=lambda rule: self._by_rule[rule])
        return advice[leader]

    def learn(self, question: str, answers: Answers, right: str) -> None:
        advice = self._advice(question, answers)
        self._by_rule.update(rule for rule, answer in advice.items() if answer == right)
        right_agents = marks.backers(answers).get(right, ())
        self._by_pattern[marks.pattern(answers)].update(right_agents)

    def _advice(self, question: str, answers: Answers) -> dict[str | int, str]:
        """What each rule would answer. An agent without an answer gives no advice."""
        backers = marks.backers(answers)
        if not backers:
            return {}
        right_in_pattern = self._by_pattern[marks.pattern(answers)]

        def tie_break(answer: str) -> tuple[int, bytes]:
            return sum(self._by_rule[agent] for agent in backers[answer]), marks.lot(question, answer)

        ranked = sorted(backers, key=tie_break, reverse=True)
        advice: dict[str | int, str] = {
            "vote": max(ranked, key=lambda answer: len(backers[answer])),
            "pattern": max(ranked, key=lambda answer: right_in_pattern[backers[answer][0]]),
        }
        for agent, answer in enumerate(answers):
            if answer:
                advice[agent] = answer
        return advice


def learned(arms: Sequence[Arm], rows: Sequence[Row]) -> Arm:
    """The arm that follows `arms`. It reads the same replies as their majority, and so has its tokens and cost."""
    agents = [arm for arm in arms if arm.kind == "agent"]
    [majority] = [arm for arm in arms if arm.kind == "majority"]
    learner = Learner()
    chosen = []
    for place, row in enumerate(rows):
        answers = [agent.marks[place].answer for agent in agents]
        chosen.append(replace(majority.marks[place], answer=learner.choose(row.question, answers)))
        learner.learn(row.question, answers, row.key.right)
    return Arm(_free_name(arms), "learned", chosen)


def _free_name(arms: Sequence[Arm]) -> str:
    """An agent or a protocol that is called `learned` keeps its name, which scripts may read."""
    taken = {arm.name for arm in arms}
    name = LEARNED
    while name in taken:
        name += " (rule)"
    return name
