# Replays one job log on two equal Slurm clusters, one that serves jobs in order and one that backfills.
# Each job's wait is in shared/fifo.csv and shared/backfill.csv in the results.
# For a log of the Parallel Workloads Archive, such as HPC2N's with its 240 processors, try:
#   --set logs=FOLDER --set log=hpc2n.swf --set cores=60 --set skip=4 --set jobs=100 --set speedup=100
vgrid: 1
vars: {logs: ., log: made-up.swf, cores: 2, skip: 0, jobs: all, speedup: 1}
input: $<logs>
time: {limit: 1000 d}

x-cluster: &cluster {log: $<log>, cores: $<cores>, skip: $<skip>, jobs: $<jobs>, speedup: $<speedup>}
use:
  fifo: {component: ./templates/replay-cluster.yaml, with: {<<: *cluster, scheduler: fifo}}
  backfill: {component: ./templates/replay-cluster.yaml, with: {<<: *cluster, scheduler: backfill}}

links:
  wan: {between: [fifo, backfill], bandwidth: 1 Gbit/s, latency: 10 ms}

jobs:
  compare:
    hosts: head.fifo
    after: [fifo, backfill]
    run: |
      cd /grid/shared && for policy in fifo backfill; do
        awk -F , -v policy=$policy 'NR > 1 && $7 != "" { sum += $7; n++ }
          END { printf "%s: mean wait %.0f s over %d jobs\n", policy, sum / n, n }' $policy.csv
      done
