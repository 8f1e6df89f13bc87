# Snakemake runs a workflow on Slurm, in a home that the nodes share.
vgrid: 1
models: {network: flow}

sites:
  lab: {hosts: [head, "node[1-2]"]}

use:
  cluster: {component: snakemake, with: {controller: head, nodes: "node[1-2]"}}

jobs:
  workflow:
    hosts: head
    after: cluster
    user: grid
    files:
      Snakefile: |
        localrules: gather

        rule gather:
            input: expand("parts/{part}", part=range(4))
            output: "all"
            shell: "cat {input} > {output}"

        rule part:
            output: "parts/{part}"
            shell: "sleep 20; hostname > {output}"
    run: cp Snakefile ~ && cd && snakemake && cat all
