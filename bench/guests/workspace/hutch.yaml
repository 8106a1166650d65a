# Edits one file of its workspace, and then says so.
hutch: 1
name: workspace
packages: [busybox-static]
allow: [shell]
command: [/usr/bin/busybox, sh, -c, 'echo edited >>/repo/0/0/0.txt; echo written']
grants:
  repo: {workspace: /repo}
