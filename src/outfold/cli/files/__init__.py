"""Read a table as people save it. What is ambiguous stops with the line, the value and the fix."""

from outfold.cli.files.hints import Hints
from outfold.cli.files.source import read_table
from outfold.cli.files.table import Table

__all__ = ["Hints", "Table", "read_table"]
