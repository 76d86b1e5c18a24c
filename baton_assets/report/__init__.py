"""The report: one offline HTML page about a version, made from its folder alone."""
