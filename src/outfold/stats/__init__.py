"""Pure functions of loss tables: intervals, tests and selection rules. Nothing here fits."""
