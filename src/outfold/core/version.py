"""The release, in one place for the package, its stored files and the build."""

__version__ = "0.1.0"
