"""Measuring models under noise. A test set goes down these modules once, from top to bottom.

testset       reads the rows, and makes their refusals and their copies under the `conditions`
predictions   runs `predictors` on those texts
scoring       turns predictions into `results`, by the `metrics`
gate/         compares a candidate's predictions with a reference model's or a baseline
report/       renders results as text, plots and HTML

`evaluating`, `gate.checking` and `sweeps.sweeping` hold the three public functions.
"""
