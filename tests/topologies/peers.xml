<?xml version='1.0'?>
<platform version="4.1">
  <zone id="plane" routing="Vivaldi">
    <peer id="ann" coordinates="0 0 1" speed="1Gf" bw_in="8Mbps" bw_out="8Mbps"/>
    <peer id="bob" coordinates="30 40 2" speed="1Gf" bw_in="20Mbps" bw_out="20Mbps"/>
    <zone id="farm" routing="Full">
      <host id="cow" speed="1Gf"/>
      <router id="router_farm" coordinates="30 0 4"/>
      <link id="lane" bandwidth="10Mbps" latency="7ms"/>
      <route src="cow" dst="router_farm"><link_ctn id="lane"/></route>
    </zone>
  </zone>
</platform>
