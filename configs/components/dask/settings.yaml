distributed:
  worker:
    # The profiler would wake a hundred times a second on every worker.
    profile: {enabled: false}
    # Under `cpu: fixed`, a process seems to use all the memory that it has mapped. The host's `memory` is the limit.
    memory: {spill: false, pause: false, terminate: false}
