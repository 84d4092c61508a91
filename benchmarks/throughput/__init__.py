"""How many queries a run gets through, and what limits that."""
