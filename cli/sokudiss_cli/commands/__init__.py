"""One module for each command. Each imports late whatever only it needs."""
