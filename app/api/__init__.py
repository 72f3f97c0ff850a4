"""GraphQL: how requests arrive, how they run, and the schema that they run against."""
