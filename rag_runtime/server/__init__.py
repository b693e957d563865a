"""An index for other programs, over HTTP and MCP. Needs the "serve" extra."""
