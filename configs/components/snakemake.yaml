# Snakemake on a Slurm cluster. On the controller, `snakemake` submits each rule's job to the cluster.
vgrid: 1
vars:
  controller:
  nodes:
  users: grid
  jobs: 100
accepts:
  jobs: "[1-9][0-9]*"

use:
  slurm: {component: slurm, with: {controller: $<controller>, nodes: $<nodes>, users: $<users>, cluster: $<name>}}

jobs:
  configure:
    hosts: [$<controller>, $<nodes>]
    needs: {snakemake: /usr/bin/snakemake}
    files:
      /usr/local/bin/snakemake: {from: snakemake/snakemake.sh}
      /etc/xdg/snakemake/slurm/config.yaml:
        - "jobs: $<jobs>"
        - {from: snakemake/profile.conf}
    run: "true"
