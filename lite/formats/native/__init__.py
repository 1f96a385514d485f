"""Writing .lite files. The C loader reads them; docs/format.md describes them."""
