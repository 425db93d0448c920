"""Plumbing that the rest stands on: errors, files, progress bars, devices and storage."""
