"""Fetches models and converts them to ONNX."""
