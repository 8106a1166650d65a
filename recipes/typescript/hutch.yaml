# Turns each line of stdin into a slug, as an npm workspace in TypeScript. tsc stays out of the image.
hutch: 1
name: typescript
packages: [nodejs]
npm: app/package-lock.json
build:
  - uses: [npm]
    files: [{from: app/, to: /app}]
    run: |
      cd /app
      tsc --build packages/cli
      cp -r --parents /app/packages/*/package.json /app/packages/*/dist /out
command: [/usr/bin/node, /app/packages/cli/dist/index.js]
