"""The Strawberry types and resolvers, one module a feature. No rules and no SQL."""
