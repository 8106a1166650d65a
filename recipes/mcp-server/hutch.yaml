# Someone else's MCP server, from npm, with a copy of one folder and no network. See docs/mcp.md.
hutch: 1
name: mcp-server
packages: [nodejs]
npm: package-lock.json
command: [/usr/bin/node, /node_modules/@modelcontextprotocol/server-filesystem/dist/index.js, /docs]
limits: {time: 8h}
grants:
  docs: {input: /docs}
