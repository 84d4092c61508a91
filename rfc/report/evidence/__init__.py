"""What the runs of a report hold, gathered once for the narrator and the figures."""
