"""The spellings of TFLite's operators, by family."""
