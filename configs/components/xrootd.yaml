# An XRootD redirector and its data servers. They export /data, which each server keeps in /srv/xrootd/data.
vgrid: 1
vars:
  redirector:
  servers:
  settings: []

jobs:
  configure:
    hosts: &everywhere [$<redirector>, $<servers>]
    needs:
      xrootd-server: /usr/bin/cmsd
      xrootd-client: /usr/bin/xrdfs
    files:
      /etc/xrootd/grid.cfg:
        - host: $<redirector>
          as: |
            all.manager {name}:3121
            if {name}
        - {from: xrootd/grid.cfg}
        - $<settings>
    run: [install, -d, -o, xrootd, -g, xrootd, /var/spool/xrootd, /srv/xrootd/data]
  ready:
    hosts: $<redirector>
    after: [cmsd, xrootd]
    timeout: 10 min
    files:
      /run/xrootd-servers: {hosts: $<servers>}
    run: {from: xrootd/await-servers.sh}

services:
  cmsd:
    hosts: *everywhere
    after: configure
    user: xrootd
    run: [cmsd, -c, /etc/xrootd/grid.cfg]
  xrootd:
    hosts: *everywhere
    after: cmsd
    user: xrootd
    run: [xrootd, -c, /etc/xrootd/grid.cfg]
    ready: {port: 1094}
