"""Each module maps one family of SameDiff's operators."""
