"""How requests arrive and answers leave: HTTP, server-sent events, WebSocket and static files."""
