"""Builds a model's ONNX graph straight from its weights, with no need of torch.

A graph takes one text and no padding, as the runtime gives it, so it needs no mask.
"""
