"""The page on which a user teaches objects and success."""
