"""What the catalogue says of the items: terms, which items are alike, and scorers that reach the new ones."""
