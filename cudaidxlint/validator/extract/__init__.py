"""Cut a kernel, with what it needs, out of the host code and the framework around it."""
