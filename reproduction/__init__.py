"""Runs the papers' experiments from jobs/, and writes docs/reproduction.md from their Parquet files."""
