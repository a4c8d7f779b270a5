"""Each finding and verdict in the README, worked out again from the committed results."""

import pandas as pd
import pytest
from scipy import stats

from smallcohort.paths import PROJECT

EIGHT = ["SVM", "Random forest", "kNN", "Lasso GLM", "Neural network", "Shallow network", "LSTM", "eSPA+"]


def result(notebook, name):
    [path] = PROJECT.glob(f"results/{notebook}_*/{name}.csv")
    return pd.read_csv(path)


def source_means(scores, by):
    return scores.pivot_table("auc", ["source", "cohort"], by).groupby("source").mean()


def sources_where(finding, condition):
    met = result("13", "findings_by_source").query("finding == @finding").eval(condition)
    return f"{met.sum()} of {len(met)} sources"


def marks_rule():
    shaping = result("11", "cohorts").query("not confirmation")["cohort"]
    scores = result("11", "scores").query("converged and track == 'Pass or fail'")
    aucs = source_means(scores[scores["cohort"].isin(shaping)], "model").dropna(subset="Marks rule")
    rule, best = aucs["Marks rule"].mean(), aucs[EIGHT].mean().max()
    assert rule > best
    for close in ("RiskModel", aucs[EIGHT].mean().idxmax()):
        assert stats.ttest_rel(aucs[close], aucs["Marks rule"]).pvalue > 0.05
    return (
        f"Its AUC is {rule:.2f}, against {best:.2f} for the best of them, a gap that could be chance. Our own "
        f"`RiskModel` starts from the rule and is not clearly better. Both were designed on the {len(aucs)} sources"
    )


def confirmation():
    fared = result("11", "confirmation")
    assert fared[list(pd.read_csv(PROJECT / "data" / "predictions.csv"))].equals(
        pd.read_csv(PROJECT / "data" / "predictions.csv")
    )
    sides = fared[["mean", "low", "high"]].gt(fared["threshold"], axis=0).eq(fared["side"] == "above", axis=0)
    assert sides["mean"].all()
    assert set(fared["sources"]) == {10}
    return f"All {len(fared)} predictions that we wrote down beforehand came true, {sides.all(axis=1).sum()} of them"


def catching_up():
    aucs = source_means(result("14", "scores_by_size").query("track == 'Pass or fail'"), ["model", "students"])
    logistic, forest = ((aucs[name] - aucs["Marks rule"]).mean() for name in ("Logistic regression", "Random forest"))
    assert forest.max() < 0
    return f"Logistic regression overtakes the rule at about {logistic.index[logistic > 0][0]}, and a random forest not"


def decisions():
    found = result("15", "found").query("capacity == 0.2").set_index("model")["found"]
    several = result("15", "changed").query("marks == 'Two or more marks'").set_index("model")
    changed, [sources], by_lot = several["mean"], set(several["sources"]), result("15", "answer")["value"].item()
    return (
        f"the rule finds {found['Marks rule']:.0f} at risk in every 100 places, `RiskModel` "
        f"{found['RiskModel']:.0f} and a lottery {by_lot:.0f}. With other students to learn from, in the {sources} "
        f"sources with several marks, the rule changes {changed['Marks rule']:.0f} "
        f"names in 100, `RiskModel` {changed['RiskModel']:.0f} and a forest {changed['Random forest']:.0f}"
    )


def who_is_helped():
    trials = result("16", "extra_gain").query("ranking == 'Ridge' and trial in ['STAR', 'Peru', 'Big Word Club']")
    weights = trials["error"] ** -2
    mean, margin = trials["mean"] @ weights / weights.sum(), 1.96 / weights.sum() ** 0.5
    other = result("16", "choices").query("choice == 'RiskModel' and pool == 'Pooled: same help for all'")["mean"]
    return (
        f"gained {mean:.2f} standard deviations more than the rest "
        f"(95% interval {mean - margin:+.2f} to {mean + margin:+.2f}). "
        f"With another model's list they gained {-other.item():.2f} less"
    )


def benchmark_paper():
    gains = result("02", "sound_comparisons").query("model in @EIGHT")
    assert gains["model"].nunique() == 8
    assert gains.query("mean > 0 and p_holm < 0.05").empty
    four_lead = sources_where("The paper's four lead its three", "mean > mark")
    return f"lead the next three in {four_lead}, yet on its own data none reliably beats the marks rule"


def voting_paper():
    once = result("04", "holdout_scores").set_index(["cohort", "scenario", "model"]).sort_index()["rmse_sd"]
    [both] = set(once["Performance index (simulated)", "All features"][["Paper's vote", "Linear regression"]].round(4))
    return f"both have an RMSE of {both:.4f}"


def boruta_paper():
    assert result("10", "claims").set_index("claim").loc["Selection improves the SVM", "verdict"] == "supported"
    costly = sources_where("Boruta costs a forest little", "mean < -0.02")
    return f"helps its SVM, but costs a forest over 0.02 of AUC in {costly}"


def tiny_cohort_paper():
    winner = result("07", "draws").query("model == 'Best of all five'")
    return (
        f"claims {winner['accuracy'].mean():.0%} accuracy and achieves {winner['real'].mean():.0%}, where the marks "
        f"rule achieves {result('07', 'latest_grade')['rule'].mean():.0%}"
    )


def transfer_paper():
    real, *shuffled = result("08", "shuffled_maps").query("cohort == 'Edinburgh'").sort_values("shuffle")["auc"]
    risks = result("08", "risk_transfer").set_index("cohort").loc["Edinburgh"]
    assert not risks["low"] <= risks["predicted"] <= risks["high"]
    return f"{sum(auc >= real for auc in shuffled)} of {len(shuffled)} shuffled maps do as well"


FINDINGS = [marks_rule, confirmation, catching_up, decisions, who_is_helped]
VERDICTS = [benchmark_paper, voting_paper, boruta_paper, tiny_cohort_paper, transfer_paper]


@pytest.mark.parametrize("headline", FINDINGS + VERDICTS)
def test_the_readme_says_what_the_results_do(headline):
    _, findings, papers, *_ = (PROJECT / "README.md").read_text("utf-8").split("\n## ")
    said = findings.split("\n- ")[1:] + papers.split("\n| ")[2:]
    assert len(said) == len(FINDINGS + VERDICTS)
    assert headline() in " ".join(said[(FINDINGS + VERDICTS).index(headline)].split())
