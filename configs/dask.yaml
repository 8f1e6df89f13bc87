# Dask spreads 24 tasks of five seconds over three workers in two sites.
vgrid: 1
models: {network: flow}

sites:
  west: {hosts: {head: {}, "node[1-2]": {cores: 2}}}
  east: {hosts: {node3: {cores: 4}}}
links:
  wan: {between: [west, east], bandwidth: 100 Mbit/s, latency: 20 ms}

use:
  dask: {component: dask, with: {scheduler: head, workers: "node[1-3]"}}

jobs:
  tasks:
    hosts: head
    after: dask
    user: grid
    files:
      tasks.py: |
        import collections, socket, time
        from distributed import Client

        def task(number):
            time.sleep(5)
            return socket.gethostname()

        with Client() as client:
            start = time.time()
            hosts = collections.Counter(client.gather(client.map(task, range(24))))
            print(f"{time.time() - start:.1f} s on", *sorted(hosts))
    run: /usr/bin/python3 tasks.py
