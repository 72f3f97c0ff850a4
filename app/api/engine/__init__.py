"""Parses, limits, plans and runs a GraphQL request, for every transport alike."""
