"""Lists the documents and opens passages in their surroundings, for the terminal and the dashboard alike."""
