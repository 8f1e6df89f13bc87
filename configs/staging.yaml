# A workflow's jobs read one data set that lies across a WAN, through a shared file system or staged by GridFTP.
# Staging copies all of it once. The file system brings only what is read, but to each node that reads it.
#   vgrid sweep staging.yaml --vary access=shared,staged --vary percent=2,5,10,25,50,100 -j 2
vgrid: 1
vars: {access: shared, percent: 25, megabytes: 40}
accepts: {access: [shared, staged]}
models: {cpu: fixed, network: flow}

sites:
  archive: {hosts: store}
  cluster: {hosts: [head, "node[1-4]"]}
links:
  wan: {between: [archive, cluster], bandwidth: 100 Mbit/s, latency: 20 ms}

filesystems:
  shared: {server: store, mount: /data/shared, hosts: cluster}
  staged: {server: head, mount: /data/staged, hosts: cluster}

use:
  gridftp: {component: gridftp, with: {servers: store, clients: head}}

jobs:
  publish:
    hosts: store
    run: head -c $<megabytes>MB /dev/urandom > /data/shared/events
  stage:
    hosts: head
    after: [gridftp, publish]
    user: grid
    run: |
      [ $<access> = staged ] || exit 0
      grid-proxy-init -q && globus-url-copy -p 4 gsiftp://store.archive/data/shared/events file:///data/staged/
  analyse:
    hosts: node[1-4]
    after: stage
    run: head -c $(($<megabytes> * 10000 * $<percent>)) /data/$<access>/events | md5sum
