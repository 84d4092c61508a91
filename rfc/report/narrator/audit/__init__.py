"""An audit for a reader with no machine learning: its sentences and its page, from what `Audit.to_dict` holds."""
