"""The pydantic models."""
