"""Seeds in rounds: which runs a suite has got to.

It keeps no state. The rounds are gone through from the first, on the records, as far as those reach. So a command goes
on where another stopped, and neither `--jobs` nor the order in which runs ended can matter.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from ..discovery.registry import Registry
from ..planning.plan import Plan
from ..plugin.report import ReportAnalysis, Scores
from ..records.tables import read_evaluations
from ..store.records import Records, read_plans
from .status import PairRuns


def current_round(plan: Plan, items: Sequence[PairRuns], records: Records) -> list[PairRuns]:
    """The pairs, with their runs up to the first round that is unfinished, or up to the last that is needed."""
    if not plan.rounds:
        return list(items)
    analysis: ReportAnalysis = Registry(plan.command_files).reports["standard"]()

    @cache
    def returns(training_id: str) -> dict[int, float]:
        return dict(read_evaluations(records.latest[training_id].folder)[["step", "mean_return"]].tolist())

    def scores(item: PairRuns) -> Scores:
        pair, trainings = item.pair, [records.current(run.record) for run in item.runs]
        return Scores(
            *pair.labels,
            budget=pair.settings.budget,
            reference=(pair.reference.low, pair.reference.high) if pair.reference else None,
            rounds=plan.rounds,
            training_ids=tuple(each.run_id for each in trainings),
            final_returns=tuple(None if each.error else each.final_return for each in trainings),
            evaluations=tuple(returns(each.run_id) for each in trainings),
        )

    seeds = {item.pair.labels: plan.rounds[0] for item in items}
    while True:
        reached = [replace(item, runs=item.runs[: seeds[item.pair.labels]]) for item in items]
        if pending(reached, records) or not (more := analysis.next_round([*map(scores, reached)], plan.baseline)):
            return reached
        seeds |= more


def pending(items: Sequence[PairRuns], records: Records) -> int:
    """How many runs have neither completed nor failed."""
    return sum(run.record.run_id not in records.latest for item in items for run in item.runs)


def progress(plan: Plan, items: Sequence[PairRuns], records: Records) -> str:
    waiting = [item for item in items if pending([item], records)]
    if not waiting:
        runs = sum(len(item.runs) for item in items)
        return f"the rounds have ended, after {runs:,} of at most {plan.n_runs:,} runs"
    seeds = max(len(item.runs) for item in waiting)
    return (
        f"round {plan.rounds.index(seeds) + 1} of at most {len(plan.rounds)}: up to {seeds} seeds, for "
        f"{len(waiting):,} of {len(items):,} pairs. Open verdicts may take the suite to {plan.n_runs:,} runs"
    )


def earlier_seeds(plan: Plan, items: Sequence[PairRuns], records: Records) -> dict[tuple[str, str], str]:
    """For each pair whose runs the suite first compared under other rounds, or with none: its `seeds` key then."""
    names = plan.suite, plan.suite.partition("[")[0]  # with and without what `--set` added
    stored = read_plans(records.results, () if plan.is_tuning else records.results.plan_names())
    plans = [(name, old) for name, old in stored if old["suite"] in names and not old.get("is_tuning")]
    firsts: dict[str, tuple[tuple[int, ...], int]] = {}
    for (_, old), (replaced_at, _) in pairwise([*plans, ("", {})]):
        for pair in (pair for pair in old["pairs"] if len(pair["runs"]) > 1):  # one seed gives no verdict
            for run in pair["runs"]:
                found = records.latest.get(run.get("training_id", run["run_id"]))
                if found and (not replaced_at or found.folder.parent.name < replaced_at):
                    rounds = tuple(pair.get("settings", {}).get("rounds", ()))
                    firsts.setdefault(found.record.run_id, (rounds, len(pair["runs"])))
    return {
        item.pair.labels: f"{{first: {rounds[0]}, most: {rounds[-1]}}}" if rounds else str(count)
        for item in items
        for rounds, count in (firsts[run.record.run_id] for run in item.runs if run.record.run_id in firsts)
        if rounds != plan.rounds
    }
