"""Getting a result for each test out of a test runner."""
