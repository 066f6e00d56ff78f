"""The learning rate, and when to stop."""

import math

_WARM_UP = 0.15  # of the epochs


class Schedule:
    """One cycle of the learning rate, cut short when the dev figures stop improving.

    Weights taken at a high rate are noisy, so an early stop first anneals the rate to zero.
    """

    def __init__(self, epochs: int, dev_rows: int) -> None:
        self.epochs = epochs
        self._planned = epochs
        self._dev_rows = dev_rows
        self._best_loss, self._best_accuracy = math.inf, 0.0
        self._improved_at = 0
        self._cut_at: int | None = None
        self.kept_last = True

    def rate(self, epoch: float) -> float:
        """The share of the peak learning rate after this many epochs."""
        if self._cut_at is None:
            return self._cycle(epoch)
        return self._cycle(self._cut_at) * (self.epochs - epoch) / (self.epochs - self._cut_at)

    def _cycle(self, epoch: float) -> float:
        done = epoch / self._planned
        return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))

    def record(self, epoch: int, loss: float, accuracy: float) -> bool:
        """Takes the dev figures after `epoch` epochs, and says whether to keep these weights.

        Later weights are kept unless they are a standard error behind the best: on a small dev
        set, the best epoch is mostly the luckiest.
        """
        if loss < self._best_loss or accuracy > self._best_accuracy:
            self._improved_at = epoch
        self._best_loss = min(loss, self._best_loss)
        self._best_accuracy = best = max(accuracy, self._best_accuracy)
        if self._cut_at is None and epoch - self._improved_at >= max(2, self._planned // 2):
            self._cut_at = epoch
            self.epochs = min(self.epochs, epoch + max(1, self._planned // 8))
        error = math.sqrt(max(best * (1 - best), 1 / self._dev_rows) / self._dev_rows)
        self.kept_last = accuracy >= best - error
        return self.kept_last
