"""Works out what a question asks: its earlier turns, its sides, what it names and what kind of answer it wants."""
