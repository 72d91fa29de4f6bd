"""Reading files as documents, and keeping a space in step with a folder of them."""
