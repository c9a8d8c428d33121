"""What the tests of the track record share: past predictions and their outcomes, written without a run."""

import random
from datetime import UTC, datetime

from kess.markdown import Block, Section
from kess.record import conversation, corrections
from kess.record.conversation import Conversation, Document, Participant, Stated
from kess.record.folder import Folder
from kess.record.minutes import Forecast, Prediction, anchor_of

ODDS = {"kess": 70, "maren": 80, "vera": 20, "pip": 60}


def foretold(record, number, *odds, dissenter=None, served=None, **keys):
    """Write a conversation with a prediction for each of `odds`, which are by seat, and return its front matter."""
    served = {seat: seat for seat in ODDS} | (served or {})
    judge, *agents = (
        Participant(seat, seat.title(), f"lab/{seat}", served[seat], "answered") for seat in ODDS
    )
    made = []
    for given in odds or [ODDS]:
        forecasts = tuple(Forecast(seat, served[seat], given[seat]) for seat in given)
        made.append(Prediction(f"Shed {number} stays dry.", "2025-09-01", "Look inside.", "yes", forecasts))
    name = f"2025-06-01-shed-{number:04}"
    usual = {"title": f"Do we roof shed {number}?", "participants": tuple(agents), "predictions": tuple(made)}
    front = Conversation(
        id=name,
        path=conversation.file_of(name),
        date="2025-06-01T08:00:00Z",
        protocol=keys.pop("protocol", "independent"),
        status="complete",
        position="Roof it.",
        orchestrator=judge,
        disagreements=(Stated("dissent", "Leave it.", (dissenter,)),) if dissenter else (),
        **usual | keys,
    )
    sections = [Section("Maren", (Block("point", "It leaks.", "maren-1-1"),), "maren-1")]
    record.write(front.path, conversation.write(Document(front, sections)))
    return front


def came_out(record, front, *outcomes, where=None):
    """Settle its predictions in order, in this record or in the one with the id `where`."""
    folder = Folder(record.root)
    for number, outcome in enumerate(outcomes, 1):
        now = datetime(2025, 9, 2, 8, 0, number, tzinfo=UTC)
        settled = corrections.Settled("", anchor_of(number), outcome, "", where or folder.config().id)
        corrections.write_outcome(folder, front.path, settled, now)


def of_known_skill(record, decisions, **keys):
    """Pip knows each chance, the judge nearly, Maren guesses 50% and Vera has it backwards. Two to a decision.

    Returns each prediction's probabilities by seat, and whether it came true.
    """
    dice, history = random.Random(16), []
    for number in range(decisions):
        pair = []
        for chance in dice.choices((0, 5, 10, 20, 40, 60, 80, 90, 95, 100), k=2):
            timid = (chance + 2 * dice.randint(35, 65)) // 3
            odds = {"kess": timid, "maren": 50, "vera": 100 - chance, "pip": chance}
            pair.append((odds, dice.randrange(100) < chance))
        front = foretold(record, number, *(odds for odds, _ in pair), **keys)
        came_out(record, front, *("yes" if came_true else "no" for _, came_true in pair))
        history += pair
    return history
