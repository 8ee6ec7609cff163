"""The verbs, each with its result."""
