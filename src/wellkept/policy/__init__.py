"""What an operator has decided that the store keeps, and finding the secrets that it must not."""
