"""The edits for Triton kernels. They work on Python's syntax tree, and ask the IR which names are pointers."""
