"""Findings as sentences and tables. Each is worded here, once, for the terminal, the page and the JSON."""
