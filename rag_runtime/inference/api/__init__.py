"""Calls models that run behind an API, through litellm."""
