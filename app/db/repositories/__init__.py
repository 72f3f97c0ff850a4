"""The statements and row changes of each feature."""
