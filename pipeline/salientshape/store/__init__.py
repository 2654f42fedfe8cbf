"""The result store: its tables, their files, and reading them back."""
