"""Reading a table that has a row for each item: which column holds the ids, and what each of the others holds."""
