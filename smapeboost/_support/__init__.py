"""Types, input checks, compiler options and the file container."""
