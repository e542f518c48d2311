"""A sample project and a scripted model, for the demo and the tests."""
