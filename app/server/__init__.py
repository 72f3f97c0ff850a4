"""The application and its lifespan, and what it changes in uvicorn."""
