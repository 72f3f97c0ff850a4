"""What the features share while a server runs."""
