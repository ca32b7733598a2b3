"""The findings in plain words."""

from collections.abc import Iterator

from lightcf.evaluation.statistics import spelled
from lightcf.study.results import OWN_SAMPLERS, Results
from lightcf.study.runs import READINGS


def verdict(results: Results) -> list[str]:
    leaders = [_leader(results, sampler) for sampler in results.columns]
    return [*leaders, *_reversals(results), *_ablations(results), *_caveats(results)]


def _leader(results: Results, sampler: str) -> str:
    where = "With each model's own sampler" if sampler == OWN_SAMPLERS else f"Under {sampler}"
    ranking, winner = results.ranking(sampler, "best"), results.winner(sampler)
    if len(ranking) < 2:
        return f"{where}, there is no winner: fewer than two models have a score."
    first, second = [winner, *(each for each in ranking if each is not winner)][:2] if winner else ranking[:2]
    lead = (
        f"{results.criterion} {spelled(results.score(first, 'best'))}, "
        f"which leads {second.cell.label} by {spelled(results.tests['best'][first, second])}"
    )
    if winner:
        text = f"{where}, {first.cell.label} wins: {lead}."
    else:
        text = f"{where}, the data supports no single winner. {first.cell.label} has the highest mean: {lead}."
    for reading in ("epochs", "updates"):
        if (other := results.winner(sampler, reading)) and other is not winner:
            text += f" {READINGS[reading].capitalize()}, {other.cell.label} wins."
    return text


def _reversals(results: Results) -> Iterator[str]:
    reversals = results.reversals("best")
    for ahead, behind, sampler, other, _ in (each for each in reversals if each.supported):
        yield f"The sampler changes the ranking: {ahead} beats {behind} under {sampler}, and loses to it under {other}."
    if unsure := sum(not each.supported for each in reversals):
        yield f"Changes of ranking between samplers that may be only noise: {unsure}."
    if not reversals and len(results.columns) > 1:
        yield "The models come in the same order under every sampler."


def _ablations(results: Results) -> Iterator[str]:
    effects: dict[str, dict[str, list[str]]] = {}
    for (full, ablated), found in results.tests["best"].items():
        if ablated.cell.ablates == full.cell.label:
            effect = "has no shown effect" if not results.supported(found) else "helps" if found.mean > 0 else "hurts"
            samplers = effects.setdefault(full.cell.label, {}).setdefault(effect, [])
            samplers.append(f"{full.cell.sampler} ({found.mean:+.4f})")
    for label, by_effect in effects.items():
        parts = (f"{effect} under {', '.join(samplers)}" for effect, samplers in by_effect.items())
        yield f"The contrast of {label} {'; it '.join(parts)}."


def _caveats(results: Results) -> Iterator[str]:
    for each in results.series:
        if count := each.count("diverged"):
            yield f"{each.cell.label} diverged under {each.cell.sampler} in {count} of {len(each.runs)} runs."
    if count := sum(each.count("stopped") for each in results.series):
        yield f"Runs that were not shown to have converged: {count}. With more epochs they may score higher."
    if results.plan.seeds < 2:
        yield "One seed cannot tell a better model from a lucky run. Use three or more."
