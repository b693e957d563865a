"""Holds a module for each tab."""
