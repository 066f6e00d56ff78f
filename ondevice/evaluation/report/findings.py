"""The few sentences that a report leads with, and what follows them in a terminal."""

from collections.abc import Iterator

from ondevice.data.options import show_size
from ondevice.evaluation.report import glossary, tabulation
from ondevice.evaluation.report.tabulation import Table
from ondevice.evaluation.results import ModelResult, Results

# A longer table would push the findings off the screen, so it is cut to the most harmful.
_MOST_CONDITIONS, _MOST_HARMFUL = 12, 5
_WEAKEST_CLASSES = 3
# The terms that a terminal explains. The page explains them all.
_RARE_TERMS = ("exact", "slot F1", "frame", "stay sure", "ECE", "unseen", "folded away")


def _noisy(model: ModelResult) -> list[str]:
    """The most harmful first: to the class, or where there are slots to them too."""
    right = {
        n: (c.frame_accuracy or c.headline).mean for n, c in model.conditions.items() if c.level
    }
    return sorted(right, key=right.__getitem__)


def _accuracy(results: Results, model: ModelResult) -> Iterator[str]:
    figure = "Word accuracy" if results.task == "corrector" else results.headline_name
    noise, names = results.ranking_conditions()
    under = f", and {results.robustness(model):.1%} under {noise}" * (names != ["clean"])
    clean = model.conditions["clean"].headline.mean
    yield f"{figure[0].upper()}{figure[1:]} is {clean:.1%} on clean text{under}."
    name, worst = max(model.conditions.items(), key=lambda pair: pair[1].drop * bool(pair[1].level))
    if worst.level:
        meaning = glossary.condition_meaning(worst)
        yield f"It falls furthest, to {worst.headline.mean:.1%}, under {name} ({meaning})."
    if (recorded := model.conditions.get("recorded")) and recorded.fixed and recorded.broken:
        yield (
            f"In your misspelled texts it fixes {recorded.fixed.mean:.1%} of the wrong words, "
            f"and changes {recorded.broken.mean:.2%} of the others."
        )


def _sure(model: ModelResult) -> Iterator[str]:
    clean = model.conditions["clean"]
    if clean.coverage is None or model.threshold is None:
        return
    share = f"{clean.coverage.mean:.1%}"
    yield f"On clean text {share} of the answers are sure, from a score of {model.threshold:.3g}."
    if clean.precision:
        count = f" ({clean.sure_wrong.mean:,.0f} wrong)" if clean.sure_wrong else ""
        yield f"Of the sure answers, {clean.precision.mean:.1%} are right{count}."
    if (accepted := model.out_of_scope_accepted) is not None:
        yield f"Of the off-topic texts, {accepted:.1%} get a sure answer."
    if (obeyed := model.refusals_accepted) is not None:
        yield (
            f"Of {model.refusals:,} refused commands, {obeyed:.1%} are sure of the command "
            "despite a “don't” or the like."
        )


def findings(results: Results, model: ModelResult) -> list[str]:
    lines = [*_accuracy(results, model), *_sure(model)]
    clean = model.conditions["clean"]
    if clean.slot_f1 and clean.frame_accuracy:
        lines.append(
            f"Slot F1 is {clean.slot_f1.mean:.1%} on clean text, and "
            f"{clean.frame_accuracy.mean:.1%} of the texts have their class and all slots right."
        )
    missed = [c for c in model.classes if c.clean_recall < 1 and c.label not in model.unseen_labels]
    if weakest := sorted(missed, key=lambda c: (c.clean_recall, -c.rows))[:_WEAKEST_CLASSES]:
        named = (f"{c.label} ({round(c.clean_recall * c.rows):,} of {c.rows:,})" for c in weakest)
        lines.append(f"The classes with the lowest recall on clean text: {', '.join(named)}.")
    return lines


def cost(model: ModelResult) -> str:
    size = show_size(model.bytes) if model.bytes else None
    parts = size, f"{model.latency_us:,.0f} µs a text", model.runtime
    return ", ".join(filter(None, parts))


def report_parts(results: Results, whole: bool = False) -> Iterator[Table | list[str] | str]:
    """Unless it is to be `whole`, one model's report fits a screen."""
    tables = []
    kinds: dict[str, str] = {}
    if len(results.models) > 1:
        yield tabulation.summary_table(results)
        if results.headline_name != "accuracy":
            yield f"The summary and the points lost are in {results.headline_name}."
    for model in results.models:
        yield [f"{model.name} ({cost(model)})", *findings(results, model)]
        yield tabulation.unseen_note(model.unseen_labels)
        conditions, noisy = model.conditions, _noisy(model)
        if is_cut := not whole and len(noisy) > _MOST_CONDITIONS:
            names = [name for name in conditions if name not in noisy] + noisy[:_MOST_HARMFUL]
            conditions = {name: conditions[name] for name in names}
        tables.append(tabulation.condition_table(results, conditions))
        yield tables[-1]
        kinds |= {c.kind: glossary.noise_meaning(c.kind) for c in conditions.values() if c.level}
        if is_cut:
            yield (
                f"These are the {_MOST_HARMFUL} most harmful of {len(noisy)} conditions. "
                "--html and --json have them all, and --noise chooses some."
            )
        if model.slots:
            yield tabulation.slot_table(model)
    terms = tabulation.terms_in(*tables)
    meanings = kinds | {term: terms[term] for term in _RARE_TERMS if term in terms}
    yield [tabulation.method_note(results), *map(": ".join, meanings.items())]
