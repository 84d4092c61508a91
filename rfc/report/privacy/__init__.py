"""What a reader may not be told: `redaction` cuts text that could name someone, and `suppression` small counts."""
