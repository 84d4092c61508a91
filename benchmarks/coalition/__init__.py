"""How few liars the aimed search needs, and how much harm it does beside the other searches."""
