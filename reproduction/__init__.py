"""Runs the papers' experiments from jobs/, and writes README.md from their Parquet files."""
