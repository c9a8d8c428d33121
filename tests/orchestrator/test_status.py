import corpus
import pytest


@pytest.mark.slow
def test_a_long_list_of_decisions_is_what_their_documents_say(empty):
    corpus.make(empty.root, 110)
    *_, retracted, edited, corrected = sorted(empty.root.glob("conversations/*/*.md"))

    def decisions(since):
        return empty.json("status", "--since", since)["decisions"]

    assert len(decisions("2000d")) == 110
    empty.kess("correct", corrected.stem, "It was Tuesday.")
    retracted.write_text(retracted.read_text().replace("status: complete", "status: retracted"))
    edited.write_text(edited.read_text().replace("position: ", "position: Not "))
    # So few are read one by one, and so many are taken from the summaries.
    few, many = decisions("100d"), decisions("2000d")
    assert len(many) == 109 and 3 < len(few) < 20 and many[: len(few)] == few
    assert few[0]["corrections"][0]["text"] == "It was Tuesday." and few[1]["position"].startswith("Not ")
