"""How a constant lies in memory: LangRef's rule (`layout`, `spec`), and NVPTX's printers (`upstream`, `repaired`)."""
