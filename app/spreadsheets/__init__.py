"""Entries to and from Excel workbooks. This runs in worker processes, so it knows only the domain."""
