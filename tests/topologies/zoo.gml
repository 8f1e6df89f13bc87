graph [
  multigraph 1
  label "Equator"
  # The last two nodes are a part of their own.
  node [ id 0 label "Zürich Ost" Latitude 0 Longitude 0 ]
  node [ id 1 label "Nowhere" ]
  node [ id 2 label "Москва" Latitude 0.0 Longitude 20.0 ]
  node [ id 3 label "Twin" Latitude 30 Longitude 20 ]
  node [ id 4 label "twin" Latitude 40 Longitude 20 ]
  node [ id 5 label "Besan&#231;on" Latitude 50 Longitude 100 ]
  node [ id 6 label "None" hyperedge 1 Latitude 51 Longitude 100 ]
  edge [ source 0 target 1 LinkSpeedRaw 622000000.0 LinkLabel "622 Mbps" ]
  edge [ source 1 target 2 LinkSpeed "2.5" LinkSpeedUnits "G" ]
  edge [ source 2 target 3 LinkLabel "OC-3" ]
  edge [ source 2 target 3 LinkLabel "OC-48c" ]
  edge [ source 3 target 4 ]
  edge [ source 5 target 6 LinkLabel "45 Mb/s" ]
]
