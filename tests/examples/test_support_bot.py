import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_bot.py"


def test_each_prompt_has_the_handbook_and_only_its_own_customer(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    first, offer, returning, later = capsys.readouterr().out.split("--- ")[1:]

    assert "The grinder is jammed" in first
    assert "SPRING" in offer
    assert "I bought a Model Pro in March." in returning
    assert "document Warranty (https://example.com/help/warranty)" in returning
    assert "I have a Model One." in later
    assert "SPRING" not in later
    assert "I bought" not in offer + later
