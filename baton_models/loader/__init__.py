"""Windows and their inputs, as a researcher reads them."""
