"""A NAO and its partner, with a table between them."""
