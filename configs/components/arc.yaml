# A NorduGrid ARC compute element in front of a Slurm cluster. After `arcproxy`, `arcsub` on the clients asks each
# element that they know for its state, and submits to the one that the broker ranks first.
vgrid: 1
vars:
  element:
  nodes:
  clients: $<element>
  user: grid
  settings: []

use:
  slurm:
    component: slurm
    with: {controller: $<element>, nodes: $<nodes>, users: $<user>, cluster: $<name>, accounting: none}
  gsi: {component: gsi, with: {hosts: [$<element>, $<clients>], users: $<user>}}

jobs:
  configure:
    hosts: $<clients>
    needs: {nordugrid-arc-client: /usr/bin/arcsub, nordugrid-arc-plugins-arcrest: /usr/lib/arc/libaccARCREST.so}
    env: {ALIAS: $<name>, ELEMENT: {host: $<element>}}
    run: {from: arc/client.sh}
  published:
    hosts: $<element>
    after: arex
    timeout: 3 min
    run: until grep -sq 'HealthState>ok' /var/spool/arc/jobstatus/info.xml; do sleep 1; done

services:
  arex:
    hosts: $<element>
    after: [slurm, gsi]
    needs:
      nordugrid-arc-arex: /usr/share/arc/arc-arex-start
      nordugrid-arc-plugins-gridftp: /usr/lib/arc/libdmcgridftpdeleg.so
    env: {ACCOUNT: $<user>, SETTINGS: $<settings>, SPEEDS: {hosts: $<nodes>, as: "{speed}"}}
    run: {from: arc/element.sh}
    ready: {port: 443}
