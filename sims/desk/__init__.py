"""A desk with a Panda, for the tidy-up."""
