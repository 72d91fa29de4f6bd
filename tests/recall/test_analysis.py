import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellkept.recall.analysis.analyse import analyse

AT = datetime(2024, 5, 15, tzinfo=UTC)
FRAGMENTS = [
    "word ",
    "A sentence ends. ",
    "\n\n",
    "\n",
    "漢字",
    "\0",
    "\ud800",
    " " * 400,
    "x" * 900,
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=30), max_size=60).map("".join))
def test_passages_hold_all_of_a_text_but_the_space_between_them(text):
    end = 0
    for piece in analyse(text, AT):
        assert end <= piece.start < piece.end <= piece.start + 1000
        assert not text[end : piece.start].strip()
        end = piece.end
    assert not text[end:].strip()


@pytest.mark.parametrize("sentence", ["The tide came in at four. ", "潮水在四点钟涨了上来。"])
def test_a_long_text_is_cut_between_sentences_to_a_size_that_a_model_reads(sentence):
    text = sentence * 300
    passages = [text[piece.start : piece.end] for piece in analyse(text, AT)]
    assert all(passage.endswith(sentence.strip()) for passage in passages)
    assert all(300 < len(passage.encode()) <= 1000 for passage in passages[:-1])


@pytest.mark.parametrize("at", [datetime.min, datetime.max])  # noqa: DTZ901
def test_dates_beyond_the_calendar_are_passed_over(at):
    assert analyse("last year, next week, in May, on Friday, 999 years ago, 31 June", at)


def test_terms_are_the_same_in_another_process():
    script = (
        "import datetime; from wellkept.recall.analysis.analyse import analyse;"
        "print(analyse('Running to node.js', datetime.datetime.now())[0].terms.hex())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == analyse("Running to node.js", AT)[0].terms.hex()
