"""Linear smoothers, whose fitted values are ``H y``: leverages and residuals from one fit."""
