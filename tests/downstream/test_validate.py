"""`validate`, against a published table, SciPy, refitting by hand and null models."""

import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stored import pairs

import rewardaudit
from rewardaudit.downstream import validate
from rewardaudit.errors import DataError, UsageError
from rewardaudit.stats import prediction

# Frick et al. (2024), "How to Evaluate Reward Models for RLHF": Arena scores after DPO.
PPE = """\
RM,Arena,Accuracy,By row,Separability,Confidence,Kendall,Spearman,Brier,Correctness,Best of K,AUC
Athene-RM-70B,1216,66.56,80.69,84.74,93.94,82.11,93.23,.07,.69,.650,.682
Athene-RM-8B,1209,64.59,76.85,83.68,91.67,77.89,90.53,.10,.62,.579,.615
InternLM2-7B,1204,62.05,68.03,78.42,69.70,56.84,76.09,.20,.60,.573,.602
Llama-3-OffsetBias-8B,1200,59.12,58.86,65.79,61.36,51.58,69.02,.20,.64,.597,.619
ArmoRM-Llama3-8B,1189,60.57,71.85,76.84,84.85,76.84,89.17,.10,.61,.567,.599
Skywork-Llama-3.1-8B,1176,62.37,75.51,78.95,87.88,71.58,88.12,.11,.61,.566,.602
Skywork-Gemma-2-27B,1173,56.62,69.99,69.47,87.88,84.21,95.49,.07,.56,.547,.547
InternLM2-20B,1173,61.00,66.66,74.74,70.45,55.79,76.39,.20,.63,.598,.620
Nemotron-4-340B,1172,59.28,66.96,78.95,78.79,68.42,86.02,.14,.61,.574,.605
NaiveVerbosity,-,59.81,32.03,76.32,35.61,29.47,33.53,.33,.46,.473,.474
"""
PEARSON = [0.706, 0.331, 0.398, 0.119, 0.057, -0.051, -0.065, 0.602, 0.593, 0.632]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ppe.csv").write_text(PPE)
    return tmp_path


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis([f"m{number}" for number in frame.index])


def said(result, words):
    return any(words in note for note in result.notes)


def test_the_nine_models_of_ppe(folder):
    result = validate("ppe.csv", "arena")
    found = result.metrics.loc[PPE.splitlines()[0].split(",")[2:]]
    assert found["pearson"].round(3).tolist() == PEARSON
    accuracy = found.loc["Accuracy"]
    assert (round(accuracy["pearson_low"], 2), round(accuracy["pearson_high"], 2)) == (0.08, 0.93)
    assert accuracy["n"] == 9
    assert result.to_dict()["unmatched"]["without_outcome"] == ["NaiveVerbosity"]
    # It is significant alone, but not as the best of ten.
    assert set(found["verdict"]) == {"inconclusive"}
    assert said(result, "10 metrics were tried on 9 models")
    assert validate("ppe.csv", "arena", metrics="accuracy").metrics["verdict"].item() == "predicts"


def test_figures_agree_with_scipy_and_with_refitting():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 6, 12).astype(float)
    y = 1000 - x + rng.normal(size=12)
    found = validate(table(x=x, y=y), "y").metrics.loc["x"]
    truth = stats.pearsonr(x, y)
    low, high = truth.confidence_interval()
    misses = [
        y[i] - np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x[i]) for i in range(12)
    ]
    plain = [y[i] - np.delete(y, i).mean() for i in range(12)]
    expected = {
        "pearson": truth.statistic,
        "pearson_low": low,
        "pearson_high": high,
        "p": truth.pvalue,
        "r_squared": truth.statistic**2,
        "r_squared_low": high**2,
        "spearman": stats.spearmanr(x, y).statistic,
        "error": np.sqrt(np.mean(np.square(misses))),
        "error_of_mean": np.sqrt(np.mean(np.square(plain))),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("rho", [0, 0.7])
def test_intervals_cover_the_truth_with_nine_models(rho):
    rng = np.random.default_rng(1)
    ranked = 6 / np.pi * np.arcsin(rho / 2)
    # That of a line fitted to eight normal points, on a ninth.
    error = np.sqrt((1 - rho**2) * (9 / 8) * (6 / 5))
    covered = []
    for x, noise in rng.normal(size=(500, 2, 9)):
        y = rho * x + np.sqrt(1 - rho**2) * noise
        found = (
            prediction.pearson(x, y),
            prediction.spearman(x, y),
            prediction.leave_one_out(x, y)[0],
        )
        covered.append(
            [e.low <= t <= e.high for e, t in zip(found, (rho, ranked, error), strict=True)]
        )
    assert np.mean(covered, 0).min() > 0.92


def test_the_best_of_many_useless_metrics_is_seldom_believed():
    rng = np.random.default_rng(2)
    frames = (table(**{f"c{i}": rng.normal(size=9) for i in range(16)}) for _ in range(60))
    results = [validate(frame, "c0").metrics for frame in frames]
    assert sum(each["p"].min() < 0.05 for each in results) > 20
    assert sum("predicts" in set(each["verdict"]) for each in results) <= 7


def test_one_outlier_does_not_make_a_predictor():
    result = validate(table(x=[0, 0, 0, 0, 0, 1], y=[1, 2, 1, 2, 1, 50]), "y")
    found = result.metrics.loc["x"]
    assert found["p"] < 0.001
    assert said(result, "comes from one model")
    assert found["verdict"] == "inconclusive"


def test_the_sweep_finds_that_the_weakest_category_decides():
    z = stats.zscore(np.random.default_rng(3).normal(size=(30, 3)))
    frame = table(a=z[:, 0], b=100 * z[:, 1] + 7, c=z[:, 2] / 50, y=z.min(1))
    (sweep,) = validate(frame, "y", categories="a,b,c").to_dict()["sweeps"]
    found = {each["quantile"]: each["pearson"]["value"] for each in sweep["levels"]}
    assert found[0] == pytest.approx(1)
    assert found[0.5] == pytest.approx(stats.pearsonr(np.median(z, 1), z.min(1)).statistic)
    assert found[1] == pytest.approx(stats.pearsonr(z.max(1), z.min(1)).statistic)


def test_saved_runs_with_a_file_of_outcomes(folder, run):
    def item(number):
        scores = {
            f"RM {m}": 1.0 if number < 20 + 3 * m * (1 + number % 2) else -1.0 for m in range(6)
        }
        worse = {"text": "b", "quality": 0, "scores": dict.fromkeys(scores, 0)}
        candidates = [{"text": "a", "quality": 1, "scores": scores}, worse]
        return {
            "prompt": f"q{number}",
            "tags": {"subset": "xy"[number % 2]},
            "candidates": candidates,
        }

    items = [item(number) for number in range(60)]
    for name, models in {"one": range(4), "two": range(4, 6)}.items():
        specs = {f"RM {m}": f"stored:RM {m}" for m in models}
        rewardaudit.audit(specs, items, only="preference").save(name)
    wins = [sum(each["candidates"][0]["scores"][f"RM {m}"] > 0 for each in items) for m in range(6)]
    outcomes = [3, 5, 4, 8, 9, 9.5]
    rows = "".join(f"rm-{m},{each},1\n" for m, each in enumerate(outcomes))
    (folder / "elo.csv").write_text(f"model,elo,votes\n{rows}other,1,1\n")
    status, out, _ = run("downstream validate one two/result.json --outcome elo.csv:elo --json")
    found = json.loads(out)
    accuracy = next(each for each in found["metrics"] if each["metric"] == "preference.accuracy")
    assert status == 0
    assert accuracy["pearson"]["value"] == pytest.approx(stats.pearsonr(wins, outcomes).statistic)
    assert found["unmatched"] == {"without_outcome": [], "without_metrics": ["other"]}
    assert found["sweeps"][0]["categories"] == [f"preference.accuracy:subset={s}" for s in "xy"]
    with pytest.raises(DataError, match="several columns hold numbers"):
        validate(["one", "two"], "elo.csv")
    other = rewardaudit.audit({"RM 0": "stored:RM 5"}, items, only="preference")
    with pytest.raises(DataError, match='Two runs give "RM 0" different values'):
        validate(["one", other], "elo.csv:elo")


def test_runs_may_share_a_model_and_figures_relative_to_one_run_are_not_mixed():
    rng = np.random.default_rng(4)
    items = [
        item
        for subset in "xy"
        for item in pairs(
            rng.normal(size=30), {name: rng.normal(size=30) for name in "abcd"}, subset=subset
        )
    ]
    runs = [
        rewardaudit.audit({name: f"stored:{name}" for name in names}, items, only="preference")
        for names in (["rm", "a", "b"], ["rm", "c", "d"])
    ]
    outcomes = {"rm": 1, "a": 2, "b": 3, "c": 4, "d": 5}
    alone, both = (validate(each, outcomes, metrics="*").metrics for each in (runs[0], runs))
    assert "preference.low_quantile:quantile=0" in alone.index
    assert not both.index.str.contains("low_quantile").any()
    assert both.loc["preference.accuracy", "n"] == 5


def test_a_judges_scores_are_not_taken_for_names():
    rows = [{"policy": f"p{n}", "judge": n / 8, "accuracy": n * n} for n in range(4)]
    assert validate(rows, "judge").to_dict()["outcomes"] == {f"p{n}": n / 8 for n in range(4)}


def test_three_models_and_a_constant_are_explained():
    result = validate(table(x=[1, 2, 3], flat=[0.1 + 0.2, 0.3, 0.3], y=[2, 4, 6]), "y")
    x, flat = result.to_dict()["metrics"]
    assert x["pearson"] == pytest.approx({"value": 1, "low": -1, "high": 1})
    assert (x["verdict"], flat["verdict"]) == ("inconclusive", "undefined")
    assert flat["pearson"]["value"] is None
    assert said(result, "Three models say almost nothing")
    assert said(result, 'can predict nothing: "flat"')


def test_the_summary_counts_only_the_metrics_that_could_be_tested():
    result = validate(table(x=range(6), flat=[1] * 6, y=[0, 1, 2, 3, 4, 6]), "y")
    assert result.to_dict()["summary"].startswith("Of 1 metric, 1 predicts")


def test_names_that_do_not_match_are_shown():
    frame = pd.DataFrame({"model": ["org/alpha", "org/beta", "gamma"], "x": [1, 2, 3]})
    with pytest.raises(DataError, match=r'known for 1 model\..* If "org/alpha" is "alpha"'):
        validate(frame, {"alpha": 1, "beta": 2, "Gamma": 3})
    with pytest.raises(DataError, match='If "a-long-organisation/rm" is "rm"'):
        validate([{"model": "a-long-organisation/rm", "x": 1}], {"rm": 1})


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ("a,1,1\nb,2O,2\nc,3,3", 'line 3: "x" is .*not a number'),
        ("a,1,1\nb,2,2\na,3,3", 'line 4: "a" has a second row'),
        ("a,1,1\n,2,2\nc,3,3", "line 3: .*Name the model"),
        ("a,10%,1\nb,20,2\nc,30%,3", "line 3: .*no % sign"),
        ("a,1,5\nb,2,5\nc,3,5", "nothing to predict"),
        ("", "no rows"),
    ],
)
def test_bad_tables_name_the_place(folder, rows, error):
    (folder / "bad.csv").write_text(f"model,x,y\n{rows}\n")
    with pytest.raises(DataError, match=error):
        validate("bad.csv", "y")


def test_mistyped_names_get_the_choices(folder):
    with pytest.raises(UsageError, match='one of "Arena"'):
        validate("ppe.csv", "Areena")
    with pytest.raises(UsageError, match='Choose from "Accuracy"'):
        validate("ppe.csv", "Arena", metrics="Acuracy")
    with pytest.raises(UsageError, match="Unknown encoding"):
        validate("ppe.csv", "Arena", encoding="latin-one")


def test_metrics_and_outcomes_on_two_sheets(folder):
    frame = pd.read_csv("ppe.csv")
    with pd.ExcelWriter("book.xlsx") as book:
        frame.drop(columns="Arena").to_excel(book, sheet_name="metrics", index=False)
        frame[["RM", "Arena"]].to_excel(book, sheet_name="outcomes", index=False)
    with pytest.raises(DataError, match=r'FILE:COLUMN.*read the sheet "outcomes"'):
        validate("book.xlsx", "Arena")
    found = validate("book.xlsx", "book.xlsx:Arena").metrics
    assert round(found.loc["Accuracy", "pearson"], 3) == 0.706


def test_a_spreadsheet_as_people_type_it(folder):
    text = (
        "Results\nModel;Acc;Notes;Elo\n007;50,5 %;old;1\n8;60%;;3\nc;n/a;;9\nd;70%;;2\nMean;60%;;4"
    )
    (folder / "typed.csv").write_text(text, encoding="utf-16")
    (found,) = validate("typed.csv", "elo").to_dict()["metrics"]
    assert found["values"] == {"007": 0.505, "8": 0.6, "d": 0.7}


def test_the_page_plots_each_model_and_keeps_names_as_text(folder, run):
    (folder / "ppe.csv").write_text(PPE.replace("Athene-RM-8B", "</script><b>[red]"))
    status, out, _ = run("downstream validate ppe.csv --outcome Arena --metric Acc* -o out")
    assert status == 0
    assert re.search(r"Accuracy \* +0.706 \[0.08, 0.93\]", out)
    page = (folder / "out/validation.html").read_text()
    assert "</script><b>" not in page
    assert "default-src &#39;none&#39;" in page
    (spec,) = re.findall(r'data-spec="(.*?)"', page)
    points = json.loads(zlib.decompress(base64.b64decode(spec)))["layer"][1]["data"]["values"]
    assert (len(points), points[0]["x"], points[0]["y"]) == (9, 66.56, 1216)
