"""A synthetic photo collection, for the demo and the tests."""
