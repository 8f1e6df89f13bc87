# A Slurm cluster as sites run it, with shared homes, accounting and fair share. Each node offers its host's cores
# and memory.
vgrid: 1
vars:
  controller:
  nodes:
  clients: $<controller>
  users: grid
  cluster: $<name>
  homes: $<controller>
  partitions: [main Nodes=ALL]
  scheduler: backfill
  accounting: slurmdbd
  database: $<controller>
  shares: []
  settings: []
accepts:
  cluster: "[A-Za-z0-9_.-]{1,40}"
  scheduler: [backfill, fifo]
  accounting: [slurmdbd, none]
  shares: "[a-z_][a-z0-9_-]*=[0-9]+"

filesystems:
  homes: {server: $<homes>, mount: /home, hosts: &everywhere [$<controller>, $<nodes>, $<clients>]}

use:
  accounts: {component: accounts, with: {hosts: *everywhere, users: $<users>}}
  munge: {component: munge, with: {hosts: *everywhere}}
  accounting:
    component: ./slurm/$<accounting>.yaml
    with:
      host: $<database>
      cluster: $<cluster>
      members: *everywhere
      folder: /etc/slurm/$<full_name>
      users: $<users>
      shares: $<shares>

jobs:
  configure:
    hosts: *everywhere
    after: accounting
    needs:
      slurm-client: /usr/bin/sbatch
      slurm-wlm-basic-plugins: /usr/lib/x86_64-linux-gnu/slurm-wlm/select_cons_tres.so
    env:
      FOLDER: /etc/slurm/$<full_name>
      CLUSTER: $<cluster>
      CONTROLLER: {host: $<controller>}
      PARTITIONS: $<partitions>
      SCHEDULER: $<scheduler>
      SETTINGS: $<settings>
    files:
      /etc/slurm/$<full_name>/slurm.conf: {from: slurm/slurm.conf}
      /etc/slurm/$<full_name>/nodes.conf:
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
    after: [accounts, munge, accounting, configure]
    needs: {slurmctld: /usr/sbin/slurmctld}
    run: install -d -o slurm /var/spool/slurmctld && exec slurmctld -D
    ready: {port: 6817}
  slurmd:
    hosts: $<nodes>
    after: slurmctld
    needs: {slurmd: /usr/sbin/slurmd}
    # Slurm gives each task its memory as RLIMIT_RSS. This takes the place of its cgroups.
    limit_rss: true
    env: {NODES: /etc/slurm/$<full_name>/nodes.conf}
    run: {from: slurm/node.sh}
    ready: {port: 6818}
