"""Prepares a JSON Schema for jsonschema-rs, which checks the values."""
