"""The coverage study: how often intervals hold the truth, and tests their level."""
