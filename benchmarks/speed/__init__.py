"""Whole commands and fits, each beside the release in one run."""
