# Writes as many small outputs as its argument says, and then says so.
hutch: 1
name: files
packages: [busybox-static]
allow: [shell]
command:
  - /usr/bin/busybox
  - sh
  - -c
  - 'i=0; while [ $((i += 1)) -le $0 ]; do echo $i >/out/$i; done; echo written'
arguments: true
grants:
  out: {output: /out}
