"""Facts, and the rules that infer more."""
