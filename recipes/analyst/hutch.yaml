# Python with pandas and matplotlib, to be driven step by step. See docs/driving.md.
hutch: 1
name: analyst
packages: [python3, python3-pandas, python3-matplotlib, shell-tools]
allow: [shell]
# matplotlib would look through all fonts in each run. Its list is sorted, so that builds agree.
build:
  - packages: [python3-matplotlib, jq]
    run: |
      MPLCONFIGDIR=fonts python3 -c 'import matplotlib.font_manager'
      mkdir -p /out/var/cache/matplotlib
      cd fonts
      for list in *.json; do
        jq -S '.ttflist |= sort | .afmlist |= sort' "$list" >"/out/var/cache/matplotlib/$list"
      done
writable: [/var/cache/matplotlib]
executor: {python: {preload: [pandas]}}
env: {MPLCONFIGDIR: /var/cache/matplotlib, SHELL: /bin/bash}
workdir: /home/app
limits: {memory: 1GiB, scratch: 512MiB, time: 1h, output: 1GiB}
