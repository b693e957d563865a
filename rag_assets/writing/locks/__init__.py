"""Lets one writer at a time change a store, in a folder or on S3."""
