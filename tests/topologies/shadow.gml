graph [
  directed 1
  node [ id 0 label "west" host_bandwidth_up "50 Mbit" host_bandwidth_down "200 Mbit" ]
  node [ id 1 label "east" host_bandwidth_up "1 gigabit" host_bandwidth_down "1 Gbit" ]
  edge [ source 0 target 0 latency "2 ms" packet_loss 0.0 ]
  edge [ source 1 target 1 latency "600 microseconds" packet_loss 0.0 ]
  edge [ source 0 target 1 latency "30 ms" jitter "1 ms" packet_loss 0.01 ]
  edge [ source 1 target 0 latency "40 ms" jitter "1 ms" packet_loss 0.01 ]
]
