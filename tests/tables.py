"""Comparing two of our own tables, which must not agree by being empty or NaN."""

import pandas as pd


def assert_same_table(found, expected, *, check_exact=True, **tolerances):
    assert len(found) > 0
    assert found.select_dtypes("number").notna().all(axis=None)
    pd.testing.assert_frame_equal(found, expected, check_exact=check_exact, **tolerances)
