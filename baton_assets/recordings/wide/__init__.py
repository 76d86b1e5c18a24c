"""Wide CSV files: a row for each instant and a column for each signal, named as some lab names them."""
