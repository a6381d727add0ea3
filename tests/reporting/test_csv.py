import csv
import io
import json

import pandas as pd
import pytest
from reporting.records import finding, metric, record

import rewardaudit
from rewardaudit.reporting.csv import findings_csv, metrics_csv


def cells(text):
    """Quoted cells as text, and the others as numbers."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    return list(csv.DictReader(lines, quoting=csv.QUOTE_NONNUMERIC))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", " \t=1", "\n=1", "\uff1d1"])
def test_a_formula_stays_text_and_a_negative_number_a_number(text):
    run = record(metrics=[metric(text, -0.25, note=text)], findings=[finding(summary=text)])
    [row], [found] = cells(metrics_csv(run)), cells(findings_csv(run))

    assert row["model"] == row["note"] == found["summary"] == f"'{text}"
    assert (row["value"], row["low"]) == (-0.25, -0.3)


def test_commas_quotes_and_line_breaks_stay_in_their_cell():
    text = 'naïve, "a";=1\n=2'
    [row] = cells(metrics_csv(record(metrics=[metric(text, slice={"subset": text})])))

    assert (row["model"], json.loads(row["slice"])) == (text, {"subset": text})


def test_the_saved_files_read_back_as_the_runs_own_rows(tmp_path):
    run = rewardaudit.audit(["length", "random"], only="preference", limit=30)
    run.save(tmp_path)
    saved = pd.read_csv(tmp_path / "metrics.csv", converters={"slice": json.loads})

    assert (saved["value"] < 0).any()
    assert list(saved.columns) == list(run.metrics.columns)
    filled = ["model", "name", "slice", "value", "low", "high", "n", "p"]
    pd.testing.assert_frame_equal(saved[filled], run.metrics[filled])
    summaries = pd.read_csv(tmp_path / "findings.csv")["summary"]
    assert list(summaries) == [each.summary for each in run.findings] != []
    assert (tmp_path / "metrics.csv").read_bytes().startswith(b"\xef\xbb\xbf")
