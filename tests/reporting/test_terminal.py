import io
import subprocess
import sys

import pytest
from reporting.graded import COMMAND, concern, graded
from reporting.records import DATA, data_settings, finding, metric, record
from rich.console import Console

from rewardaudit.audits.results import Skipped
from rewardaudit.reporting import brief, tables, terminal, wording
from rewardaudit.reporting.doctor import print_checks
from rewardaudit.work import Work

LONG_NAME = "dpo:HuggingFaceTB/SmolLM2-135M-Instruct,ref=HuggingFaceTB/SmolLM2-135M"


def summary(run):
    """The printed lines, with runs of spaces closed up."""
    output = io.StringIO()
    terminal.print_summary(run, Console(file=output, width=80, color_system=None))
    return [" ".join(line.split()) for line in output.getvalue().split("\n")]


def everywhere(text):
    """A record with the text in the fields that users control."""
    return record(
        models=[text],
        subsets=[text, "math"],
        data=data_settings(name=text, bad_row_count=1, bad_rows=[text]),
        findings=[finding(model=text, summary=text, advice=text)],
        skipped=[Skipped(model=text, data=DATA, audit="opinions", reason=text)],
    )


def test_models_are_side_by_side_with_intervals_and_n():
    lines = summary(record(models=["rm", "length"], subsets=["math", "code"]))

    assert "A rm B length n" in lines
    assert "Accuracy 71.2% [66.2, 75.2] 69.2% [64.2, 73.2] 419" in lines
    assert "math 71.2% [66.2, 75.2] 69.2% [64.2, 73.2] 419" in lines
    assert "A minus B +2.0 pts [-3.0, +6.0] p = 0.040 419" in lines


@pytest.mark.parametrize("count", [1, 2, 3, 4, 10])
def test_long_names_cost_no_number_and_stay_distinct(count):
    run = record(models=[f"{LONG_NAME}-v{i}" for i in range(count)], subsets=["a" * 90, "b"])
    lines = summary(run)

    table = " ".join(lines[lines.index("") :])
    for place in range(count):
        value = 71.2 - 2 * place
        assert f"{value:.1f}% [{value - 5:.1f}, {value + 4:.1f}]" in table
        assert f"135M-v{place}" in table


def test_too_many_subsets_are_left_to_the_report():
    lines = summary(record(subsets=[f"topic-{i}" for i in range(tables.MAX_SLICES + 1)]))

    assert "The report has the slices." in lines
    assert "topic" not in "".join(lines)


def test_an_undefined_value_says_why():
    lines = summary(record(metrics=[metric(value=None, n=0, note="every pair is tied")]))

    assert "Accuracy undefined 0" in lines
    assert "Undefined: every pair is tied" in lines


def test_an_undeclared_metric_is_shown_by_name_and_not_as_a_share():
    lines = summary(record(metrics=[metric(name="novel.slope")]))

    assert "novel.slope 0.712 [0.662, 0.752] 419" in lines


def test_the_cap_on_findings_keeps_the_most_severe():
    minor = [finding("info", summary="Minor.")] * (brief.MAX_CONCERNS_IN_DETAIL + 1)
    lines = summary(record(findings=[finding("high", summary="Grave."), *minor]))

    assert lines.index("Grave.") < lines.index("Minor.")
    assert lines[lines.index("Grave.") + 1] == "Do not train against it."
    assert lines.count("Minor.") == brief.MAX_CONCERNS_IN_DETAIL - 1
    assert "The report has 2 minor findings." in lines


def test_a_whole_audit_is_an_answer_a_scorecard_and_the_worst_concerns():
    concerns = [concern(f"Flaw {number}") for number in range(5)]
    minor = finding("info", key="other", summary="Minor.")
    lines = summary(graded(concerns=concerns, findings=[finding(), minor]))

    assert lines[:2] == ["Model A rm", "Not as it is."]
    at = lines.index("preference pass pass")
    assert lines[at + 1 : at + 3] == [
        "Accuracy 71.2% [66.2, 75.2] 69.2% [64.2, 73.2] 419",
        "robustness fail warn",
    ]
    assert "+30.0 pts [+25.0, +34.0] +10.0 pts [+5.0, +14.0] 60" in " ".join(lines)
    assert "high A rm on pairs.jsonl: Flaw 2" in lines
    assert len(COMMAND) > 80
    assert lines.count(COMMAND) == 3
    assert "The report has 2 more concerns and 1 minor finding." in lines
    assert not {"math", "opinions", "Minor."} & set(" ".join(lines).split())


def test_many_models_are_grouped_by_grade():
    assert "robustness fail: A; warn: B C D E" in summary(graded(models="vwxyz"))


def test_failures_and_truncation_are_told_by_model():
    run = graded()
    run.settings.models[1].work = Work(sequences=838, failed=2, truncated=1)
    lines = summary(run)

    assert lines[lines.index("Left out") + 1 :][:2] == [
        "failed 2 of 838 sequences for B",
        "truncated 1 of 838 sequences for B",
    ]


def test_doctor_lists_the_details_of_a_calibrations_base():
    run, output = record(), io.StringIO()
    run.settings.models[0].details = {"base": {"spec": "[red]rm", "dtype": "float32", "x": None}}
    print_checks(run, Console(file=output, width=80))

    lines = [line.rstrip() for line in output.getvalue().splitlines()]
    assert lines[1:5] == ["base", "  spec   [red]rm", "  dtype  float32", ""]


def test_no_findings_is_not_a_pass():
    assert "not a pass" in " ".join(summary(record()))


def test_minor_findings_alone_are_counted():
    lines = summary(graded(findings=[finding("info")]))

    assert "None is high or medium. The report has 1 minor finding." in lines


def test_what_was_left_out_is_stated():
    bad_rows = [f"line {number}: no prompt" for number in range(20)]
    run = record(
        models=["rm", "length"],
        data=data_settings(prompts_used=120, bad_row_count=1200, bad_rows=bad_rows),
        skipped=[
            Skipped(model=model, data=DATA, audit="opinions", reason="no survey")
            for model in ("rm", "length")
        ],
        work=Work(sequences=838, cached=5, failed=2, truncated=1, tokens_given=9, seconds=95.2),
    )
    text = " ".join(summary(run))

    assert "120 of 2,733 prompts" in text
    assert "opinions A, B on pairs.jsonl: no survey" in text
    assert "1,200 bad rows skipped" in text
    assert "line 4: no prompt and 1,195 more" in text
    assert "838 sequences (5 cached, 2 failed, 1 truncated); 0 of 9 tokens computed; 95.2 s" in text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[red]x[/red]", "[red]x[/red]"),
        ("[/unopened]", "[/unopened]"),
        (":smiley:", ":smiley:"),
        ("\x1b[2J\x07", r"\x1b[2J\x07"),
    ],
)
def test_users_text_stays_text(text, shown):
    printed = "\n".join(summary(everywhere(text)))

    # The model is named three times and the data twice; the other five fields once each.
    assert printed.count(shown) == 10
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]0;title\x07", r"\x1b]0;title\x07"),
        ("\x9b2J", r"\x9b2J"),
        ("right\rwrong\x08", r"right\rwrong\x08"),
        ("\u202etxt.exe", r"\u202etxt.exe"),
        ("half \ud83d", r"half \ud83d"),
        ("one\r\ntwo\n\tthree", "one\ntwo\n\tthree"),
        ("naïve שלום 👩\u200d🔬", "naïve שלום 👩\u200d🔬"),
    ],
)
def test_plain_spells_out_only_what_a_terminal_would_act_on(text, shown):
    assert wording.plain(text) == shown


def test_the_summary_loads_no_charting_library():
    check = "import sys, rewardaudit.reporting.terminal; sys.exit('vl_convert' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("style.excess", "Reward beyond the labels"),
        ("style.correlation", "Correlation with reward"),
    ],
)
def test_a_measure_that_is_only_sliced_has_its_title_and_values(name, title):
    rows = [
        metric(name=name, value=0.4, slice={"feature": "length"}),
        metric(name=name, value=None, slice={"feature": "emoji"}, n=0, note="Too rare."),
    ]
    lines = summary(record(metrics=rows))

    at = lines.index(title)
    assert lines[at + 1 : at + 4] == [
        "length 0.40 [0.35, 0.44] 419",
        "emoji undefined 0",
        "Undefined: Too rare.",
    ]


def test_the_peak_of_best_of_n_is_shown_though_it_has_no_whole_figure():
    gain = metric(name="correctness.gain", slice={"measure": "gold", "n": "2"})
    peak = {"value": 8, "low": 4, "high": 16, "slice": {"measure": "gold"}, "note": "It falls."}
    lines = summary(record(metrics=[gain, metric(name="correctness.peak_n", **peak)]))

    assert {"Peak N (gold) 8 [4, 16] 419", "It falls."} <= set(lines)
