"""What an evaluation found. The JSON report has these fields under these names."""

from dataclasses import dataclass, field
from statistics import fmean

from ondevice.evaluation.predictors import Task


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float  # the sample standard deviation over runs; 0 for a single run


@dataclass(frozen=True)
class ConditionResult:
    kind: str
    level: int
    trained_on: bool | None  # None if the model does not say
    changed: float  # the share of texts that the noise changed
    accuracy: Spread  # of labels, of whole sets of labels, or of a corrector's words
    drop: float  # from the headline figure on clean text
    macro_f1: Spread | None = None
    fixed: Spread | None = None  # of the misspelled words
    broken: Spread | None = None  # of the other words
    micro_f1: Spread | None = None  # only with multi-label data
    coverage: Spread | None = None  # the share of texts with a sure label
    precision: Spread | None = None  # the share of sure labels that are right
    calibration_error: Spread | None = None  # of the top class's score
    folded: bool | None = None  # whether the model cannot see the noise; 0.3.0 did not record it
    sure_wrong: Spread | None = None  # the number of texts with a sure label that is wrong
    stay_sure: Spread | None = None  # the share of the sure answers on clean text that stay so
    slot_f1: Spread | None = None  # over all slots, each by its name, start and end
    frame_accuracy: Spread | None = None  # the share of texts with the class and every slot right

    @property
    def headline(self) -> Spread:
        """What models are ranked and gated on: micro-F1 with multi-label data, else accuracy."""
        return self.micro_f1 or self.accuracy

    @property
    def is_folded(self) -> bool:
        if self.folded is not None:
            return self.folded
        return self.kind in ("case", "accents") and bool(self.coverage)

    @property
    def is_noisy(self) -> bool:
        """Whether it counts in averages: a search does not, nor noise that the model cannot see."""
        return self.changed > 0 and self.kind != "worst" and not self.is_folded


@dataclass(frozen=True)
class ClassResult:
    label: str
    rows: int
    clean_recall: float
    noisy_recall: float | None
    clean_precision: float | None = None  # None if the model never predicted it


@dataclass(frozen=True)
class SlotResult:
    name: str
    marked: int  # how often the test set has it
    clean_precision: float | None  # None if the model never found it
    clean_recall: float | None  # None if the test set never has it
    clean_f1: float
    noisy_f1: float | None


@dataclass(frozen=True)
class SlotMistake:
    """A clean row whose slots are not all right. Both texts are in markup."""

    row: str
    truth: str
    said: str


@dataclass(frozen=True)
class Confusion:
    truth: str
    said: str
    clean_rows: int
    noisy_rows: float  # the mean over noisy copies


@dataclass(frozen=True)
class Flip:
    """A text that the model gets right as `clean` and wrong as `noisy`."""

    condition: str
    clean: str
    noisy: str
    truth: str
    said: str
    sure: bool | None = None  # of the wrong answer; None without scores, and until 0.4.0


@dataclass(frozen=True)
class Mistake:
    """A clean row that a classifier gets wrong."""

    row: str  # as in "line 12"
    truth: str
    said: str
    score: float | None
    words: list[tuple[str, float]]  # the text in pieces, each with its weight for the top class
    sure: bool = False


@dataclass(frozen=True)
class CurvePoint:
    """What the top classes would give on clean text at another threshold."""

    threshold: float
    coverage: float
    precision: float | None
    out_of_scope_accepted: float | None


@dataclass(frozen=True)
class ModelResult:
    name: str
    bytes: int | None
    latency_us: float
    conditions: dict[str, ConditionResult]
    unseen_labels: dict[str, int]  # test labels that the model lacks, and their rows
    classes: list[ClassResult]  # weakest first
    confusions: list[Confusion]  # commonest first
    flips: list[Flip]
    threshold: float | None = None
    out_of_scope_accepted: float | None = None  # the share of off-topic texts that are sure
    threshold_curve: list[CurvePoint] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)  # the most confident first
    runtime: str | None = None
    trained_share: float = 0.0  # about what share of the test texts it was trained on
    refusals: int = 0  # how many test texts were commands, and were also given as refusals
    refusals_accepted: float | None = None  # the share of those that are sure of the command
    slots: list[SlotResult] = field(default_factory=list)  # weakest first
    slot_mistakes: list[SlotMistake] = field(default_factory=list)  # the most confident first


@dataclass(frozen=True)
class Results:
    """Of several models on one test set."""

    task: Task
    data: str
    data_sha256: str
    rows: int
    runs: int
    seed: int
    models: list[ModelResult]

    @property
    def headline_name(self) -> str:
        return "micro-F1" if self.models[0].conditions["clean"].micro_f1 else "accuracy"

    def ranking_conditions(self) -> tuple[str, list[str]]:
        """The conditions on which the models are ranked, and a name for them.

        They are the same for all, and are noise that none was trained on, if there is any.
        """
        results = {n: [m.conditions[n] for m in self.models] for n in self.models[0].conditions}
        noisy = [name for name, each in results.items() if all(c.is_noisy for c in each)]
        unseen = [name for name in noisy if not any(c.trained_on for c in results[name])]
        if unseen and any(m.conditions["clean"].trained_on is not None for m in self.models):
            return "unseen noise", unseen
        return ("noise", noisy) if noisy else ("clean text", ["clean"])

    def robustness(self, model: ModelResult) -> float:
        return fmean(model.conditions[name].headline.mean for name in self.ranking_conditions()[1])

    def front(self) -> list[ModelResult]:
        """The models that no other beats without being larger, smallest first."""
        front: list[ModelResult] = []
        for model in sorted(self.models, key=lambda m: (m.bytes or 0, -self.robustness(m))):
            if model.bytes and (not front or self.robustness(model) > self.robustness(front[-1])):
                front.append(model)
        return front
