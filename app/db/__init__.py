"""Tables, the writer that commits to them, and the notifier."""
