# Takes a screenshot of a folder's index.html, with no network and with Chromium's own sandbox on:
#   hutch run chromium.hutch --bind page=page --bind shots=shots
hutch: 1
name: chromium
packages: [chromium-headless-shell, fonts-dejavu-core]
command:
  - /usr/lib/chromium/chromium-headless-shell
  - --disable-gpu
  - --window-size=800,600
  - --screenshot=/out/page.png
  - file:///in/index.html
kernel: {profile: full}
limits: {memory: 1GiB, scratch: 256MiB, time: 10m}
grants:
  page: {input: /in}
  shots: {output: /out, size: 16MiB}
