"""What follows from a log's orders, whatever the model: what goes with a cart, and who will take an item."""
