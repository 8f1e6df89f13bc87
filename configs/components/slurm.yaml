# A Slurm cluster with one partition. Each node offers its host's cores and memory.
vgrid: 1
vars:
  controller:
  nodes:
  clients: $<controller>
  users: grid
  scheduler: backfill
  settings: []
accepts:
  scheduler: [backfill, fifo]

use:
  accounts: {component: accounts, with: {hosts: &everywhere [$<controller>, $<nodes>, $<clients>], users: $<users>}}
  munge: {component: munge, with: {hosts: *everywhere}}

jobs:
  configure:
    hosts: *everywhere
    needs:
      slurm-client: /usr/bin/sbatch
      slurm-wlm-basic-plugins: /usr/lib/x86_64-linux-gnu/slurm-wlm/select_cons_tres.so
    env: {SCHEDULER: $<scheduler>, SETTINGS: $<settings>}
    files:
      /etc/slurm/slurm.conf:
        - {from: slurm/slurm.conf}
        - {host: $<controller>, as: "SlurmctldHost={name}"}
      /etc/slurm/nodes.conf:
        hosts: $<nodes>
        as: NodeName={short} NodeHostname={name} CPUs={cores} RealMemory={memory_mib} CoresPerSocket={cores} Sockets=1
      # With no cgroup file system, slurmd stops unless it is told which kind to do without.
      /etc/slurm/cgroup.conf: [CgroupPlugin=cgroup/v1]
    run: {from: slurm/configure.sh}
  ready:
    hosts: $<controller>
    after: [slurmctld, slurmd]
    timeout: 10 min
    run: {from: slurm/await-nodes.sh}

services:
  slurmctld:
    hosts: $<controller>
    after: [accounts, munge, configure]
    needs: {slurmctld: /usr/sbin/slurmctld}
    run: install -d -o slurm /var/spool/slurmctld && exec slurmctld -D
    ready: {port: 6817}
  slurmd:
    hosts: $<nodes>
    after: slurmctld
    needs: {slurmd: /usr/sbin/slurmd}
    run: {from: slurm/node.sh}
    ready: {port: 6818}
