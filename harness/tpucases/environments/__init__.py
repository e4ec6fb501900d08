"""Environments: the Python interpreters that hold a framework under test."""
