"""Finds out who a caller is, for the HTTP server and the dashboard."""
