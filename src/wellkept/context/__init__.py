"""What a prompt can draw on, and fitting it to a budget."""
