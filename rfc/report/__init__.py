"""Runs as one HTML page, and as tables and figures for papers. docs/report.md describes them.

matplotlib is loaded only when a figure is drawn.
"""

from rfc.report.document import FORMATS, Report, build, glance

__all__ = ["FORMATS", "Report", "build", "glance"]
