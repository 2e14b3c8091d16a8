"""Lets pip install the Python package from the repository's root."""

import runpy

runpy.run_path("clients/python/setup.py")
