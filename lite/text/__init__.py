"""Language models, from folders as ONNX Runtime's model builder writes them."""
