"""What the runtime knows of English words."""
