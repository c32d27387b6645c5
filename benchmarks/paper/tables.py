"""The page's tables of measurements."""

from statistics import median

from benchmark_core import Outcome
from benchmark_reports.analysis.estimates import mean_over_runs
from benchmark_reports.presentation.phrases import reached

from ..pages import markdown, number
from .cells import interval, spread, thousands
from .study import LEVELS, PUBLISHED, SUITES, WINDOW, Study

Row = dict[str, str]


def blocks(study: Study) -> dict[str, str]:
    tables = {
        "headline": [_headline(study, each.algorithm) for each in study.learners("paper")],
        "paper": [_name(each) | _published(each) | _returns(study, each) for each in study.outcomes("paper")],
        "paper-steps": [_steps(study, each) | _published_steps(each) for each in study.learners("paper")],
        "initial-values": [_initial_values(study, each) for each in study.outcomes("paper-initial-values")],
        "tuned": [_name(each) | _returns(study, each) for each in study.outcomes("paper-tuned")],
        "tuned-steps": [_steps(study, each) | _seeds(each) for each in study.learners("paper-tuned")],
        "candidates": [_candidate(study, each) for each in study.outcomes("paper-candidates")],
        "continuous": [_continuous(each) for each in study.outcomes("continuous")],
        "study-time": [_time(study, suite) for suite in SUITES],
    }
    return {name: markdown(rows) for name, rows in tables.items()}


def _name(outcome: Outcome) -> Row:
    return {"Game": outcome.environment, "Algorithm": f"`{outcome.algorithm}`", "Steps": thousands(outcome.budget)}


def _published(outcome: Outcome) -> Row:
    claim = PUBLISHED.get((outcome.environment, outcome.algorithm))
    wins = f", {claim.win_rate:.0%} wins" if claim and claim.win_rate else ""
    return {"Published": f"{claim.mean_return}{wins}" if claim else ""}


def _returns(study: Study, outcome: Outcome) -> Row:
    return {
        "Training return": interval(outcome.training_return),
        "Training win rate": interval(outcome.training_win_rate, ".1%"),
        f"Last {WINDOW} episodes": interval(mean_over_runs(each.last for each in study.progress(outcome))),
        "Held-out return": interval(outcome.final_return, ".3f"),
        "Held-out win rate": interval(outcome.final_win_rate, ".1%"),
    }


def _steps(study: Study, outcome: Outcome) -> Row:
    sources = {"training": "Training", "evaluation": "Held out"}
    return {"Algorithm": f"`{outcome.algorithm}`"} | {
        f"{title}, to {level}": spread(study.steps_to(outcome, level, source))
        for source, title in sources.items()
        for level in LEVELS
    }


def _seeds(outcome: Outcome) -> Row:
    return {"Each seed's final return": ", ".join(number(run.final_return, ".3f") for run in outcome.runs)}


def _published_steps(outcome: Outcome) -> Row:
    claim = PUBLISHED[outcome.environment, outcome.algorithm]
    return {
        "Published, to 0.5": thousands(claim.steps) if claim.mean_return >= 0.5 else "never",
        "Published, to 0.6": thousands(claim.steps_in_text) or "never",
    }


def _initial_values(study: Study, outcome: Outcome) -> Row:
    params = outcome.settings["params"]
    table = f"U({params['initial_low']:g}, {params['initial_high']:g})"
    return {"α": f"{params['learning_rate']:g}", "Table": table} | _returns(study, outcome)


def _candidate(study: Study, outcome: Outcome) -> Row:
    (run,) = outcome.runs
    curve = next(each for each in outcome.curves if (each.source, each.measure) == ("evaluation", "return"))
    late = [mean for step, mean in zip(curve.steps, curve.mean, strict=True) if step > outcome.budget / 2]
    return {
        "Candidate": f"`{outcome.algorithm}`",
        "Held out, second half": number(sum(late) / len(late), ".3f"),
        "Final": number(run.final_return, ".3f"),
        "Held out, to 0.5": spread(study.steps_to(outcome, source="evaluation")),
        "Training, to 0.5": spread(study.steps_to(outcome)),
        "Training return": number(run.training_return, ".3f"),
    }


def _continuous(outcome: Outcome) -> Row:
    return _name(outcome) | {
        "Held-out return": interval(outcome.final_return, ",.0f"),
        "Area under curve": interval(outcome.area_under_curve, ",.0f"),
        "Steps to the threshold": reached(outcome),
    }


def _time(study: Study, suite: str) -> Row:
    runs = [run for outcome in study.outcomes(suite) for run in outcome.runs]
    seconds = sum(run.train_seconds + run.eval_seconds for run in runs)
    return {"Suite": f"`{suite}`", "Runs": str(len(runs)), "Minutes of one core": f"{seconds / 60:.0f}"}


def _headline(study: Study, algorithm: str) -> Row:
    claim = PUBLISHED["gridworld", algorithm]
    row = {"GridWorld": f"`{algorithm}`", "Published": f"{claim.mean_return} at {thousands(claim.steps)}"}
    for suite in ("paper", "paper-tuned"):
        outcome = study.outcome(suite, algorithm)
        row[f"`{suite}`: steps to 0.5"] = thousands(median(study.steps_to(outcome)))
        finals = [run.final_return for run in outcome.runs]
        row[f"`{suite}`: final"] = f"{number(median(finals))} ({number(min(finals))}) at {thousands(outcome.budget)}"
    return row
