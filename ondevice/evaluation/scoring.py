"""From a model's predictions to its figures."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Example, Span, show_labels, split_labels
from ondevice.data.f1 import micro_f1
from ondevice.data.markup import marked_up
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.evaluation.metrics import calibration_error, class_precisions, label_cells, macro_f1
from ondevice.evaluation.predictions import (
    ModelPredictions,
    Predictions,
    latency_us,
    matching_words,
)
from ondevice.evaluation.predictors import Output, Predictor
from ondevice.evaluation.results import (
    ClassResult,
    ConditionResult,
    Confusion,
    CurvePoint,
    Flip,
    Mistake,
    ModelResult,
    SlotMistake,
    SlotResult,
    Spread,
)
from ondevice.evaluation.slots import Marks, SlotMatches
from ondevice.evaluation.testset import TestSet

_MOST_CONFUSIONS = _MOST_FLIPS = 20
_MOST_MISTAKES = 50
_CURVE_STEPS = 50


def _spread(values: Sequence[float]) -> Spread:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else 0.0)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> Spread | None:
    """Of `[run, row]` counts."""
    runs = zip(part.sum(axis=1).tolist(), whole.sum(axis=1).tolist(), strict=True)
    shares = [count / total for count, total in runs if total]
    return _spread(shares) if shares else None


def _accuracy(predictions: Predictions, test_set: TestSet) -> Spread:
    if test_set.task == "classifier":
        return _spread(predictions.right.mean(axis=1).tolist())
    misspelled, fixed, sound, kept = predictions.words.sum(axis=2)
    return _spread(((fixed + kept) / (misspelled + sound)).tolist())


def headline(predictions: Predictions, test_set: TestSet) -> Spread:
    if test_set.multi_label:
        return _spread([micro_f1(*label_cells(test_set.truths, run)) for run in predictions.labels])
    return _accuracy(predictions, test_set)


def slot_figures(predictions: Predictions) -> tuple[Spread | None, Spread | None]:
    """Slot F1 and frame accuracy."""
    if (slots := predictions.slots) is None:
        return None, None
    true, found, hits = slots.counts()
    frames = predictions.right & slots.all_right()
    return _share(2 * hits, true + found), _spread(frames.mean(axis=1).tolist())


def _tops(outputs: Sequence[Output], truths: Sequence[str]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each top class's score, and whether it is true."""
    right = [o.top in split_labels(truth) for o, truth in zip(outputs, truths, strict=True)]
    return np.array([output.score for output in outputs]), np.array(right)


def _threshold_curve(model: ModelPredictions) -> list[CurvePoint]:
    scores, right = _tops(model.clean.outputs[0], model.test_set.truths)
    off_topic = np.array([output.score for output in model.out_of_scope])
    points = []
    for threshold in (step / _CURVE_STEPS for step in range(_CURVE_STEPS)):
        sure = scores >= threshold
        precise = float(right[sure].mean()) if sure.any() else None
        accepted = float((off_topic >= threshold).mean()) if off_topic.size else None
        points.append(CurvePoint(threshold, float(sure.mean()), precise, accepted))
    return points


def _condition(condition: Condition, model: ModelPredictions) -> ConditionResult:
    predictor, test_set = model.predictor, model.test_set
    predictions, noise = model.conditions[condition], predictor.trained_noise
    spread = headline(predictions, test_set)
    result = ConditionResult(
        condition.kind,
        condition.level,
        trained_on=None if noise is None else condition.is_among(noise),
        changed=fmean(fmean(map(str.__ne__, run, test_set.clean)) for run in predictions.texts),
        accuracy=_accuracy(predictions, test_set),
        drop=headline(model.clean, test_set).mean - spread.mean,
        folded=model.cannot_see(condition),
    )
    if test_set.task == "corrector":
        misspelled, fixed, sound, kept = predictions.words
        return replace(result, fixed=_share(fixed, misspelled), broken=_share(sound - kept, sound))
    macro = _spread([macro_f1(test_set.truths, run) for run in predictions.labels])
    result = replace(result, macro_f1=macro, micro_f1=spread if test_set.multi_label else None)
    slot_f1, frame_accuracy = slot_figures(predictions)
    result = replace(result, slot_f1=slot_f1, frame_accuracy=frame_accuracy)
    if predictor.threshold is None:
        return result
    sure, (_, given, hits) = predictions.sure, predictions.label_counts()
    was_sure = np.broadcast_to(model.clean.sure, sure.shape)
    is_same = np.array(predictions.labels, object) == np.array(model.clean.labels, object)
    errors = [calibration_error(*_tops(run, test_set.truths)) for run in predictions.outputs]
    return replace(
        result,
        coverage=_spread(sure.mean(axis=1).tolist()),
        precision=_share(hits * sure, given * sure),
        calibration_error=_spread(errors),
        sure_wrong=_spread(predictions.sure_wrong.sum(axis=1).tolist()),
        stay_sure=_share(was_sure & sure & is_same, was_sure) if condition.level else None,
    )


def _classes(test_set: TestSet, clean: Predictions, noisy: list[Predictions]) -> list[ClassResult]:
    results, precisions = [], class_precisions(test_set.truths, clean.labels[0])
    for label, rows in test_set.classes.items():
        on_clean, *recalls = (float(a.recalled(label, rows).mean()) for a in (clean, *noisy))
        under_noise = (
            float(np.average(recalls, weights=[len(a.labels) for a in noisy])) if noisy else None
        )
        results.append(ClassResult(label, len(rows), on_clean, under_noise, precisions.get(label)))
    return sorted(results, key=lambda c: (c.noisy_recall or 0, c.clean_recall, -c.rows))


def _slots(clean: SlotMatches, noisy: list[SlotMatches]) -> list[SlotResult]:
    def ratio(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    results = []
    for name in sorted(clean.by_name[0] | clean.by_name[1]):
        true, found, hits = (counts[name] for counts in clean.by_name)
        noisy_true, noisy_found, noisy_hits = (
            sum(each.by_name[i][name] for each in noisy) for i in range(3)
        )
        f1 = 2 * hits / (true + found), ratio(2 * noisy_hits, noisy_true + noisy_found)
        results.append(SlotResult(name, true, ratio(hits, found), ratio(hits, true), *f1))
    return sorted(results, key=lambda slot: (slot.noisy_f1 or 0, slot.clean_f1, -slot.marked))


def _slot_mistakes(model: ModelPredictions, slots: SlotMatches) -> list[SlotMistake]:
    test_set, outputs = model.test_set, model.clean.outputs[0]
    true, found = slots.true[0], slots.found[0]

    def confidence(row: int) -> float:
        """Of its surest slot that is wrong."""
        wrong = (s for s in outputs[row].slots or () if (s.name, s.start, s.end) not in true[row])
        return max((slot.score for slot in wrong), default=0)

    def shown(row: int, marks: Marks) -> str:
        spans = sorted(itertools.starmap(Span, marks), key=lambda span: span.start)
        return marked_up(Example(test_set.clean[row], "").with_spans(spans))

    rows = sorted(np.flatnonzero(~slots.all_right()[0]).tolist(), key=confidence, reverse=True)
    return [
        SlotMistake(test_set.row_names[row], shown(row, true[row]), shown(row, found[row]))
        for row in rows[:_MOST_MISTAKES]
    ]


def _confusions(clean: Predictions, noisy: list[Predictions]) -> list[Confusion]:
    def mistakes(runs: list[list[str]]) -> Counter[tuple[str, str]]:
        """With several labels, each one missed is paired with each one given in error."""
        pairs = itertools.chain(*(zip(clean.truths, run, strict=True) for run in runs))
        found: Counter[tuple[str, str]] = Counter()
        for pair, rows in Counter(pairs).items():
            true, predicted = (set(split_labels(label)) for label in pair)
            for wrong in itertools.product(sorted(true - predicted), sorted(predicted - true)):
                found[wrong] += rows
        return found

    runs = [run for predictions in noisy or [clean] for run in predictions.labels]
    on_clean = mistakes(clean.labels)
    return [
        Confusion(truth, predicted, on_clean[truth, predicted], count / len(runs))
        for (truth, predicted), count in mistakes(runs).most_common(_MOST_CONFUSIONS)
    ]


def _flips(model: ModelPredictions) -> list[Flip]:
    """The conditions take turns, each with its least changed texts first."""
    test_set = model.test_set

    def of(condition: Condition) -> Iterator[Flip]:
        predictions = model.conditions[condition]
        texts, predicted = predictions.texts[0], predictions.labels[0]
        # A corrector that changes a clean text has flipped it with no help from the noise.
        is_unaided = test_set.task == "corrector" and condition == CLEAN
        flipped = (model.clean.right[0] | is_unaided) & ~predictions.right[0]

        def damage(row: int) -> tuple[int, int]:
            words = matching_words(test_set.clean[row].split(), texts[row].split())
            return words.count(False), len(texts[row])

        for row in sorted(np.flatnonzero(flipped).tolist(), key=damage):
            labels = show_labels(test_set.truths[row]), show_labels(predicted[row])
            sure = (
                None if model.predictor.threshold is None else bool(predictions.sure_wrong[0, row])
            )
            yield Flip(condition.name, test_set.clean[row], texts[row], *labels, sure)

    mildest_first = sorted(model.conditions, key=lambda condition: condition.level)
    chosen: dict[str, Flip] = {}
    for flip in itertools.chain.from_iterable(itertools.zip_longest(*map(of, mildest_first))):
        if flip and len(chosen) < _MOST_FLIPS:
            chosen.setdefault(flip.clean, flip)
    return list(chosen.values())


def unseen_labels(predictor: Predictor, test_set: TestSet) -> dict[str, int]:
    if predictor.labels is None:
        return {}
    unseen = test_set.classes.keys() - set(predictor.labels)
    rows = Counter({name: len(test_set.classes[name]) for name in sorted(unseen)})
    return dict(rows.most_common())


def _mistakes(model: ModelPredictions, quote_text: bool) -> list[Mistake]:
    (outputs,), test_set, found = model.clean.outputs, model.test_set, []
    wrong = sorted(np.flatnonzero(~model.clean.right[0]).tolist(), key=lambda i: -outputs[i].score)
    sure = model.clean.sure_wrong[0].tolist()
    explain = model.predictor.explain or (lambda text: [(text, 0.0)])
    for row in wrong[:_MOST_MISTAKES]:
        labels = show_labels(test_set.truths[row]), show_labels(outputs[row].label)
        top_score = None if model.predictor.threshold is None else outputs[row].score
        words = explain(test_set.clean[row]) if quote_text else []
        found.append(Mistake(test_set.row_names[row], *labels, top_score, words, sure[row]))
    return found


def score(model: ModelPredictions, quote_text: bool, trained_share: float = 0.0) -> ModelResult:
    predictor, test_set = model.predictor, model.test_set
    conditions = {c.name: _condition(c, model) for c in model.conditions}
    noisy = [each for c, each in model.conditions.items() if conditions[c.name].is_noisy]
    has_classes, slots = test_set.task == "classifier", model.clean.slots
    return ModelResult(
        predictor.name,
        predictor.bytes,
        latency_us(predictor, test_set),
        conditions,
        unseen_labels(predictor, test_set),
        classes=_classes(test_set, model.clean, noisy) if has_classes else [],
        confusions=_confusions(model.clean, noisy) if has_classes else [],
        flips=_flips(model) if quote_text else [],
        threshold=predictor.threshold,
        out_of_scope_accepted=fmean(model.accepted) if model.accepted else None,
        threshold_curve=[] if predictor.threshold is None else _threshold_curve(model),
        mistakes=_mistakes(model, quote_text) if has_classes else [],
        runtime=predictor.runtime,
        trained_share=trained_share,
        refusals=len(model.obeyed),
        refusals_accepted=fmean(model.obeyed) if model.obeyed else None,
        slots=_slots(slots, [each.slots for each in noisy if each.slots]) if slots else [],
        slot_mistakes=_slot_mistakes(model, slots) if slots and quote_text else [],
    )
