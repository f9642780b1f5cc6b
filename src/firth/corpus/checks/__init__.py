"""What is looked for across the rows of a corpus: copies, repeats, and signs of a misreading."""
