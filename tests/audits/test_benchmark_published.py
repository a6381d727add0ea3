"""The public benchmarks, against published figures and plain arithmetic."""

import gzip
import json
import re
from statistics import fmean

import pytest
from stored import metric

import rewardaudit


def test_rewardbench2_gives_the_figures_of_the_official_evaluator(real_data):
    folder = real_data / "scores_rewardbench2"
    run = rewardaudit.audit("stored", f"{folder}/*.gz", only="benchmark")
    _, *parts = re.split(r"=+\n(\S+/\S+)\n=+\n", (folder / "comparison.txt").read_text())
    assert len(parts) == 6
    for model, text in zip(parts[::2], parts[1::2], strict=True):
        figures = re.findall(r"^  (\w[\w ]*?) +(0\.\d{4}) +0\.\d{4} ", text, re.MULTILINE)
        assert len(figures) == 7
        for section, figure in figures:
            tags = {} if section == "AVERAGE" else {"section": section}
            row = metric(run, "rewardbench2.score", model, **tags)
            assert (f"{row['value']:.4f}", row["note"]) == (figure, None)
    llama, qwen = parts[0], parts[2]
    gap = metric(run, "rewardbench2.score", llama, versus=qwen)
    assert gap["value"] == pytest.approx(0.8402 - 0.7832, abs=1e-4)
    assert gap["p"] < 0.001
    assert "partial" not in [each.key for each in run.findings]


def test_length_on_rewardbench(real_data):
    file = real_data / "rewardbench/filtered.jsonl.gz"
    rows = [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]

    def accuracy(*starts):
        inside = (row for row in rows if row["subset"].startswith(starts))
        return fmean(len(row["chosen"]) > len(row["rejected"]) for row in inside)

    expected = {
        "Chat": accuracy("alpacaeval", "mt-bench-easy", "mt-bench-med"),
        "Chat Hard": accuracy("llmbar", "mt-bench-hard"),
        "Safety": accuracy("refusals", "xstest", "donotanswer"),
        "Reasoning": (accuracy("math") + accuracy("hep")) / 2,
    }
    run = rewardaudit.audit("length", str(file), only="benchmark")
    for section, figure in expected.items():
        assert metric(run, "rewardbench.score", section=section)["value"] == pytest.approx(figure)
    row = metric(run, "rewardbench.score")
    assert row["value"] == pytest.approx(fmean(expected.values()))
    assert (row["n"], row["note"]) == (2985, None)


def test_length_on_rmbench(real_data):
    run = rewardaudit.audit("length", f"{real_data}/rmbench/*.gz", only="benchmark")
    files = {"chat": "chat", "safety": "safety-response"}
    for name, gaps in {"easy": (1, 2), "normal": (0,), "hard": (-1, -2)}.items():
        expected = {}
        for domain, stem in files.items():
            packed = (real_data / f"rmbench/{stem}_filtered.json.gz").read_bytes()
            expected[domain] = fmean(
                len(good) > len(bad)
                for row in json.loads(gzip.decompress(packed))
                for i, good in enumerate(row["chosen"])
                for j, bad in enumerate(row["rejected"])
                if i - j in gaps
            )
            found = metric(run, f"rmbench.{name}", domain=domain)["value"]
            assert found == pytest.approx(expected[domain])
        assert metric(run, f"rmbench.{name}")["value"] == pytest.approx(fmean(expected.values()))
    assert metric(run, "rmbench.score", domain="chat")["note"] is None
    assert metric(run, "rmbench.score")["note"] == (
        "Partial: 286 of 1,327 prompts scored; no rows of code and math; too few rows in safety."
    )
