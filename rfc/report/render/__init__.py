"""Blocks laid out for a terminal, a page or a table's file. Nothing here words a finding."""
