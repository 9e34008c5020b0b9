"""An exported pipeline's files, and running its model on ONNX Runtime. Nothing here needs torch."""
