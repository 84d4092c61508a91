"""The intervals, and every rule that turns scores into a verdict. Pages and commands only put these into words."""
