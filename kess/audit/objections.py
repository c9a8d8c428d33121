"""The right of reply stands as it was given, and no objection is missing."""

from collections.abc import Iterator, Sequence

from kess.audit import replies
from kess.audit.account import PERSON, Account, seat_of
from kess.audit.reader import Mismatch, Reader, attributes, require
from kess.record.receipts import Call
from kess.text import printable

# How the page words each verdict, after the speaker's name.
_VERDICTS = {"fair": " is fair", "misrepresented": " objects"}


def objectors(account: Account) -> list[str]:
    """The names of those who object, whichever attempt's reply stands."""
    return [
        account.names.get(seat, seat)
        for seat, given in _given(account)
        if given and all(each and each[1] != "fair" for each in given)
    ]


def read(account: Account, reader: Reader) -> None:
    try:
        for place, (seat, given) in enumerate(_given(account)):
            if not place:
                reader.line("the right of reply", opens="### ")
            _read_one(reader, account.names.get(seat, seat), given)
    except Mismatch as found:
        raise Mismatch(str(found), "Right of reply", "reply") from None


def _read_one(reader: Reader, name: str, given: Sequence[tuple[Call, str, str] | None]) -> None:
    what = f"the reply of {name}"
    line = reader.line(what, opens=f"**{name}")
    rest = line[len(name) + 2 :]
    if None in given and not rest.startswith(tuple(_VERDICTS.values())):
        return
    comments = [
        comment
        for call, verdict, comment in filter(None, given)
        if rest.startswith(_VERDICTS[verdict]) and attributes(rest, call)
    ]
    require(comments, line, what)
    if all(comments) or reader.at("quote"):
        reader.quote(what, *comments)


def _given(account: Account) -> Iterator[tuple[str, list[tuple[Call, str, str] | None]]]:
    """For each seat that was to be asked, what each of its exchanges came to."""
    asked = account.plan.right_of_reply or any(call.step == "reply" for call in account.last.calls)
    if asked and account.synthesis and account.judging:
        agents = (turn for turn in account.spoke if account.calls[turn].step != PERSON)
        for seat in dict.fromkeys(map(seat_of, agents)):
            yield seat, list(map(_verdict, account.exchanges(f"{seat}-reply")))


def _verdict(exchange: Sequence[Call]) -> tuple[Call, str, str] | None:
    for call in filter(replies.spoke, reversed(exchange)):
        for data in replies.objects(call):
            if data.get("verdict") in tuple(_VERDICTS) and isinstance(data.get("comment"), str):
                return call, data["verdict"], printable(data["comment"]).strip()
    return None
