"""The Python API, the command line, run folders and reports."""
