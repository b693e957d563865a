"""Dagster assets, checks, jobs, schedule and sensor."""
