# A site template: a Slurm cluster of four nodes in two rooms, which replays a job log.
# The site gets the name under which the template is used.
vgrid: 1
vars: {scheduler: , log: , cores: , skip: , jobs: , speedup: }

defaults: {cores: $<cores>}
sites:
  $<name>:
    hosts: [head, "$<name>[1-2]"]
    sites:
      annex:
        uplink: {bandwidth: 1 Gbit/s, latency: 1 ms}
        hosts: $<name>[3-4]

use:
  slurm:
    component: slurm
    with: {controller: head.$<name>, nodes: "$<name>[1-4]", scheduler: $<scheduler>}
  workload:
    component: swf
    after: slurm
    with:
      host: head.$<name>
      log: $<log>
      skip: $<skip>
      jobs: $<jobs>
      speedup: $<speedup>
      output: /grid/shared/$<name>.csv
