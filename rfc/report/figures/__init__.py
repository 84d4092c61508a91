"""The figures. Only `drawing` imports matplotlib."""
