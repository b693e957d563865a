load_from:
  - python_module: rag_assets.defs.definitions
