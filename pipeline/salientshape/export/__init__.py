"""Stored cuts as files for other tools. `formats.py` has the table of formats."""
