"""Measuring exported files under noise: the report, the regression gate and the sweep."""
