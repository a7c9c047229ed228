"""Compile cases, launch them on a GPU and judge what happened. The only package that imports CuPy."""
