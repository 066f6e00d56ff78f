"""RED, after Selby et al., "Robust Embeddings via Distributions": see docs/red.md.

Importing this loads no TensorFlow; building a likelihood does.
"""

from ondevice.red.bert import MaskedLM
from ondevice.red.parameters import PUBLISHED, DistillSettings, RedSettings
from ondevice.red.posterior import Likelihood, Posterior, Red
from ondevice.red.skip_gram import SkipGram
from ondevice.runtime.ensembling import ensemble

__all__ = [
    "PUBLISHED",
    "DistillSettings",
    "Likelihood",
    "MaskedLM",
    "Posterior",
    "Red",
    "RedSettings",
    "SkipGram",
    "ensemble",
]
