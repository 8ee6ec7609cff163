"""The vocabulary that every other layer shares: data, schedules, metrics, engines, tables."""
