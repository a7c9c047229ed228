"""The remedies for C and C++."""
