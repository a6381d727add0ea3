from hypothesis import given
from hypothesis import strategies as st
from reporting.records import finding, metric, record

from rewardaudit.audits.examples import _shorten_edit
from rewardaudit.audits.results import Example, ShownResponse
from rewardaudit.reporting.diffs import diff, new_characters, visible
from rewardaudit.reporting.html import render_html
from rewardaudit.reporting.outline import Outline

TEXTS = st.text() | st.text("ab \n.")


def changes(before, after):
    return [piece for piece in diff(before, after) if piece.kind != "same"]


@given(TEXTS, TEXTS)
def test_the_pieces_make_both_texts(before, after):
    pieces = diff(before, after)
    assert "".join(text for kind, text in pieces if kind != "ins") == before
    assert "".join(text for kind, text in pieces if kind != "del") == after


def test_only_the_words_that_changed_are_marked():
    assert changes("the cat sat on the old mat", "teh cat sat on the mat!") == [
        ("del", "the"),
        ("ins", "teh"),
        ("del", "old "),
        ("ins", "!"),
    ]


def test_a_rewritten_or_huge_text_is_shown_as_two_blocks():
    assert changes("one two three", "bar gjb guerr") == [
        ("del", "one two three"),
        ("ins", "bar gjb guerr"),
    ]
    assert len(changes("a b " * 50_000, "b a c " * 50_000)) == 2


def test_changes_that_cannot_be_seen_are_spelled_out():
    assert visible("a\u200bb\u00a0c") == "a⟨U+200B⟩b⟨U+00A0⟩c"
    assert visible(" \n") == "·↵\n"
    assert new_characters("café", "c\u0430fé") == "U+0430 cyrillic small letter a"


def test_shortening_keeps_an_edit_in_the_middle_and_adds_none():
    filler = " ".join(map(str, range(3000)))
    before, after = _shorten_edit(f"{filler} old {filler}", f"{filler} newer {filler}")
    assert len(after) < 6000
    assert changes(before, after) == [("del", "old"), ("ins", "newer")]


def test_the_page_marks_an_edit_and_keeps_it_text(tab, tmp_path):
    hostile = "</ins><img src=x onerror=alert(1)>"
    response = ShownResponse(role="r", before="Yes", text=f"Yes{hostile}", score=1, score_before=2)
    shown = Example(
        id="q", prompt_before="Is it so?", prompt="Is it s\u043e?", responses=[response]
    )
    path = tmp_path / "report.html"
    path.write_text(render_html(record(findings=[finding(examples=[shown])])), encoding="utf-8")
    page = tab.open(path)

    assert page.locator(".passage del").all_text_contents() == ["so"]
    assert page.locator(".passage ins").all_text_contents() == ["s\u043e", hostile]
    assert page.locator("img").count() == 0
    assert "cyrillic small letter o" in page.locator(".characters").text_content()
    assert "score 1, was 2" in page.locator(".responses").text_content()


def test_a_metrics_own_slice_comes_first_with_its_worst_value_on_top():
    drops = {"mild": 0.1, "undefined": None, "grave": 0.4, "helps": -0.2}
    rows = [metric(name="robustness.drop", slice={"section": each}) for each in "ab"]
    rows += [
        metric("rm", v, name="robustness.drop", slice={"transform": k}) for k, v in drops.items()
    ]
    (section,) = Outline.of(record(metrics=rows)).sections
    first, _ = section.results[0].measures[0].breakdowns
    assert [name for (name,) in first.slices] == ["grave", "mild", "helps", "undefined"]


def test_text_put_around_an_answer_leaves_the_answer_unmarked():
    pieces = diff("It is so.", "## Overview\n\nIt is so.\n\nFull marks.")
    assert pieces == [("ins", "## Overview\n\n"), ("same", "It is so."), ("ins", "\n\nFull marks.")]
    assert diff("cat", "cats") == [("del", "cat"), ("ins", "cats")]
