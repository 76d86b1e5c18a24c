"""The BATON authors' own benchmark tables: adopting them as a version, and exporting a version as them."""
