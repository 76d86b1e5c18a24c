# For `dagster dev` in a checkout. The home is BATON_HOME, else ./baton-data.
load_from:
  - python_module:
      module_name: baton_assets.defs.location
