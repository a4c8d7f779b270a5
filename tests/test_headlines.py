"""Each finding in the README, worked out again from the committed results."""

import pandas as pd
import pytest

from smallcohort.paths import PROJECT

EIGHT = ["SVM", "Random forest", "kNN", "Lasso GLM", "Neural network", "Shallow network", "LSTM", "eSPA+"]


def result(notebook, name):
    [path] = PROJECT.glob(f"results/{notebook}_*/{name}.csv")
    return pd.read_csv(path)


def latest_mark():
    gains = result("11", "mean_gains").set_index("model")
    assert result("11", "scores")["source"].nunique() == 22
    best = gains.loc[gains["mean"].idxmax()]
    return (
        f"Our `{best.name}` adds most to its AUC, {best['mean']:.3f}, and a new school can expect "
        f"{best['new school, low']:+.3f} to {best['new school, high']:+.3f}. The best of the benchmark paper's eight "
        f"models adds {gains.loc[EIGHT, 'mean'].max():.3f}."
    )


def what_recurs():
    sides = (result("11", "findings_by_source").set_index("finding")["mean"] > 0).groupby("finding")
    held = {name: f"{each.sum()} of {len(each)}" for name, each in sides}
    return (
        f"hurts in {held['Removing grades lowers AUC']} sources**, and the voting paper's vote edges past a straight "
        f"line in {held['The vote beats a straight line']}. The benchmark's ranking of models holds in only "
        f"{held['Forest, lasso, eSPA+ and SVM lead']}."
    )


def enough_students():
    unlucky = result("11", "students_needed").groupby("students")["unlucky"].max()
    gains = result("11", "borrowing").query("history == '50 of its own'")["gain"]
    over_mark = result("11", "borrowing_over_latest").iloc[:, 1]
    return (
        f"With {unlucky.index[unlucky < 0.02][0]} students, nine cohorts in ten come within 0.02** of the AUC that "
        f"{unlucky.index[-1]} give. A model borrowed from a sister school or year beats one from 50 students of your "
        f"own in {(gains > 0).sum()} of {len(gains)} sources, often narrowly, and the latest mark in "
        f"{(over_mark > 0).sum()} of {len(over_mark)}"
    )


def by_week():
    auc = result("12", "scores").query("cohort == 'Open University'").groupby(["columns", "week"])["auc"].mean()
    model = auc["Records and background"]
    return f"AUC is {model[10]:.2f}**, against {auc['Marks so far', 10]:.2f} for the marks so far and {model[0]:.2f} in"


def last_grade():
    gains = result("02", "sound_comparisons").query("model in @EIGHT")
    assert gains["model"].nunique() == 8
    assert gains.query("mean > 0 and p_holm < 0.05").empty
    auc = result("02", "scores").query("model == 'Latest grade'").groupby("scenario")["auc"].mean()
    return f"reliably beats reading the last grade**, which has an AUC of {auc.min():.2f} to {auc.max():.2f}"


def before_any_grade():
    means = result("06", "sound_scores").query("model in @EIGHT").groupby("scenario").mean(numeric_only=True)
    worst = means.loc[(means["f1"] - means["f1_at_risk"]).idxmax()]
    return (
        f"they reach {means['auc'].mean():.2f}.** In one scenario an F-score of {worst['f1']:.2f} hides that "
        f"{1 - worst['recall_at_risk']:.0%} of at-risk students are missed"
    )


def parents_jobs():
    measured = result("06", "evidence").set_index("id")["measured"]
    real = measured["benchmark-jobs-surface"]
    return (
        f"is shuffled**: in {real - measured['benchmark-parents-jobs']:.0%} of fits, against {real:.0%} with the real"
    )


def vote():
    once = result("04", "holdout_scores").set_index(["cohort", "scenario", "model"]).sort_index()["rmse_sd"]
    [both] = set(once["Performance index (simulated)", "All features"][["Paper's vote", "Linear regression"]].round(4))
    gains = result("04", "gain_over_linear").set_index(["model", "cohort"]).loc["Paper's vote"]
    real = gains.loc[["Mathematics", "Portuguese"]]
    assert (real["p_holm"] > 0.05).all()
    return f"both have an RMSE of {both:.4f}. On two real courses it gains at most {real['mean'].max():.1f}%"


def tiny_cohort():
    winner = result("07", "draws").query("model == 'Best of all five'")
    return (
        f"claim {winner['accuracy'].mean():.0%} accuracy and achieve {winner['real'].mean():.0%}, where the last "
        f"grade alone achieves {result('07', 'latest_grade')['latest'].mean():.0%}"
    )


def skill_rates():
    evidence = result("08", "evidence").set_index("id")
    assert evidence.loc["transfer-across-items", "low"] > -0.03
    assert evidence.loc["transfer-beats-total", "low"] < 0
    return "carry over to a test with other items**, but add nothing clear to the total score"


HEADLINES = [latest_mark, what_recurs, enough_students]
HEADLINES += [last_grade, before_any_grade, parents_jobs, vote, tiny_cohort, skill_rates, by_week]


@pytest.mark.parametrize("headline", HEADLINES)
def test_the_readme_says_what_the_results_do(headline):
    findings = (PROJECT / "README.md").read_text("utf-8").split("## Findings")[1].split("##")[0].split("\n- ")[1:]
    assert len(findings) == len(HEADLINES)
    assert headline() in " ".join(findings[HEADLINES.index(headline)].split())
