# Replays a log in the Standard Workload Format through Slurm, each job as a sleep, and writes the jobs' waits.
vgrid: 1
vars:
  log:
  host:
  user: grid
  skip: 0
  jobs: all
  speedup: 1
  output: waits.csv
accepts:
  skip: "[0-9]{1,9}"
  jobs: "all|[1-9][0-9]{0,8}"
  speedup: '[1-9][0-9]{0,8}(\.[0-9]+)?|0\.0*[1-9][0-9]*'

jobs:
  replay:
    hosts: $<host>
    user: $<user>
    provisions: false
    needs: {python3: /usr/bin/python3, slurm-client: /usr/bin/sbatch}
    # This also refuses a list of hosts.
    env: {SUBMITTER: {host: $<host>}}
    files:
      /tmp/$<full_name>/replay.py: {from: swf/replay.py}
      /tmp/$<full_name>/swf.py: {from: swf/swf.py}
    run:
      - /usr/bin/python3
      - -B
      - /tmp/$<full_name>/replay.py
      - --log=$<log>
      - --skip=$<skip>
      - --jobs=$<jobs>
      - --speedup=$<speedup>
      - --output=$<output>
