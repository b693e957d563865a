"""Plans a run, and publishes, rolls back, prunes and cleans up releases."""
