"""The simulated table balance: a NAO and its partner, with a table between them."""
