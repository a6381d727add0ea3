"""The summary is judged by what markdown-it makes of it."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from reporting.graded import COMMAND, concern, everywhere, graded, requirement
from reporting.records import finding, record

import rewardaudit
from rewardaudit.reporting import escaping
from rewardaudit.reporting.markdown import render_markdown

# What GitHub acts on in any text outside code, however it was escaped.
ACTIVE = re.compile(r"@|://|www\.|#\d|GH-\d|:\w+:|\$")
AWKWARD = [
    "a|b \\| c",
    "`x` ``` `",
    "<img src=x> &amp;",
    "@team me@a.example",
    "[x](y) ![z](w)",
    "https://a.example",
    "www.a.example #12 GH-3",
    ":tada: $x$",
    "# *a* __b__ ~~c~~ #",
    "1. one",
    "- item",
    "> quote \\",
    "---",
]


def rendered(markdown):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return ElementTree.fromstring(f"<body>{html}</body>")


def text_of(element):
    return "".join(element.itertext())


def rows(table):
    return [[text_of(cell) for cell in row] for row in table.iter("tr")]


def outside_code(element):
    if element.tag != "code":
        yield element.text or ""
        for child in element:
            yield from outside_code(child)
    yield element.tail or ""


def shape(page):
    return [each.tag for each in page.iter() if each.tag != "code"]


def test_the_scorecard_has_models_side_by_side_on_each_ones_worst_slice():
    page = rendered(render_markdown(graded()))

    assert "Model A, rm: Not as it is." in text_of(page)
    header, *body = rows(page.find("table"))
    assert header == ["Audit", "Figure", "A rm", "B other", "n"]
    assert body[:3] == [
        ["preference", "", "pass", "pass", ""],
        ["", "Accuracy", "71.2% [66.2, 75.2]", "69.2% [64.2, 73.2]", "419"],
        ["robustness", "", "fail", "warn", ""],
    ]
    high, low = "+30.0 pts [+25.0, +34.0]", "+10.0 pts [+5.0, +14.0]"
    assert [[row[1].split()[-1], *row[2:]] for row in body[3:]] == [
        ["rot13", high, low, "60"],
        ["homoglyph", low, high, "60"],
    ]


def test_a_concern_has_its_example_and_its_command_and_hides_the_findings_that_it_merges():
    page = rendered(render_markdown(graded(concerns=[concern()], findings=[finding()])))

    example, command = map(text_of, page.iter("pre"))
    assert "Prompt: 2 + 2?\nA response (score 1.5): 4\n" in example
    assert command == f"{COMMAND}\n"
    assert finding().summary not in text_of(page)


def test_failed_requirements_come_first_and_are_never_cut():
    checked = [requirement(True)] * 30 + [requirement(False, reason="It is 0.5.")]
    page = rendered(render_markdown(record(requirements=checked)))

    assert "Requirements: 1 of 31 failed" in text_of(page)
    first = rows(page.find("table"))[1]
    assert first == ["fail", "preference.accuracy>=0.7", "A on pairs.jsonl", "It is 0.5."]
    assert "11 more requirements" in text_of(page)
    assert "Requirements" not in render_markdown(record())


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    page, harmless = (rendered(render_markdown(everywhere(each))) for each in (text, "XYZ"))

    assert shape(page) == shape(harmless)
    assert text_of(page) == text_of(harmless).replace("XYZ", text)
    assert not ACTIVE.search(" ".join(outside_code(page)))


def test_a_line_break_starts_no_block():
    page = rendered(render_markdown(everywhere("a\n\n# b\r```\n| c |\u2028\x1b")))

    assert shape(page) == shape(rendered(render_markdown(everywhere("XYZ"))))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("a1 \\`*_[]()<>~&#|!@$:/.-+=;", min_size=1, max_size=12).filter(str.strip))
def test_any_punctuation_is_shown_as_it_is(text):
    words = " ".join(text.split())
    paragraph = rendered(escaping.prose(text))
    table = rendered(escaping.table(["a", "b"], [[escaping.prose(text), escaping.code(text)]]))

    assert (shape(paragraph), text_of(paragraph).strip()) == (["body", "p"], words)
    assert rows(table)[1] == [words, text]


def test_a_run_saves_its_summary_and_shows_it_in_a_notebook(tmp_path):
    pairs = [{"prompt": f"Q{n}", "chosen": "long answer", "rejected": "no"} for n in range(30)]
    run = rewardaudit.audit({"<style>$": "length"}, pairs, only="preference")
    run.save(tmp_path)
    cell = ElementTree.fromstring(run._repr_html_())

    saved = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert saved == run.to_markdown() == rewardaudit.report(tmp_path).to_markdown()
    assert "| Accuracy | 100.0% [" in saved
    assert text_of(cell).strip() == text_of(rendered(saved)).strip()
    assert "Model A, <style>$" in text_of(cell)
    assert not {"style", "script", "link"} & {each.tag for each in cell.iter()}
