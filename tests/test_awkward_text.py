"""Any text gets a result or one of our errors. `benchmarks.fuzz` also measures the cost."""

import random
import unicodedata

import pytest

import wellkept
from benchmarks.fuzz import cases
from wellkept.common import unicode
from wellkept.procedures.source import Source


@pytest.mark.parametrize("seed", range(3))
def test_awkward_text_raises_only_our_errors(seed, tmp_path):
    rng = random.Random(seed)
    with wellkept.connect(":memory:", embedder="none") as db:
        for target in cases.targets(db, tmp_path).values():
            for _ in range(4):
                cases.attempt(target, cases.text_of(cases.random_shape(rng), 200))
                cases.attempt(target, "".join(rng.choices(cases.PIECES, k=20)))


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
def test_ordinary_text_is_normalised_as_unicode_says(form):
    text = "Việt Nam, שָׁלוֹם, हिन्दी, ｶﾞｷﾞ, 한국어, e\u0301\u0316 ﬁ" * 50 + "─😀" * 100
    assert unicode.normalize(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\uff9e\u0334"])
def test_no_long_run_of_marks_is_sorted_at_once(memory, monkeypatch, marks):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda f, text: lengths.append(len(text)) or normalize(f, text)
    )
    text = "a" + marks * 2000
    memory.remember(text)
    memory.recall(text)
    memory.facts.add("Ada", "says", text)
    assert 0 < max(lengths) < 100
    with pytest.raises(wellkept.InvalidInput, match="combining marks"):
        Source(f"{text} = 1")
