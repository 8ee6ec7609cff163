"""The one runner: tasks, workers, failures, progress and the store."""
