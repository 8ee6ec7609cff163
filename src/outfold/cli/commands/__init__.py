"""One module per command, each with a ``run(options)`` that returns an ``Output``."""
