"""Checks for leaks and other reasons to distrust a score."""
