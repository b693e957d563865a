"""Runs the ONNX models that a store holds."""
