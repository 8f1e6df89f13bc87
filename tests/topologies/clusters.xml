<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Floyd">
    <zone id="north" routing="Full">
      <cluster id="elm" prefix="elm-" suffix=".north.example" radical="1-4,7,9-10" speed="2Gf" core="8"
               bw="125MBps" lat="50us" bb_bw="1.25GBps" bb_lat="300us"/>
      <cluster id="oak" prefix="oak-" suffix=".north.example" radical="0-2" speed="500Mf"
               bw="10Gbps" lat="20us" router_id="oak-router"/>
      <zone id="door" routing="Full"><router id="gate"/></zone>
      <link id="to-elm" bandwidth="2Gbps" latency="1ms"/>
      <link id="to-oak" bandwidth="4Gbps" latency="2ms"/>
      <zoneRoute src="elm" dst="oak" gw_src="elm-elm_router.north.example" gw_dst="oak-router">
        <link_ctn id="to-elm"/><link_ctn id="to-oak"/>
      </zoneRoute>
      <zoneRoute src="elm" dst="door" gw_src="elm-elm_router.north.example" gw_dst="gate">
        <link_ctn id="to-elm"/>
      </zoneRoute>
      <zoneRoute src="oak" dst="door" gw_src="oak-router" gw_dst="gate"><link_ctn id="to-oak"/></zoneRoute>
    </zone>
    <zone id="south" routing="Cluster">
      <cabinet id="rack" prefix="fir" suffix="" radical="1-3" speed="1Gf" bw="64MiBps" lat="100us"/>
      <host id="head" speed="4Gf,3Gf,1Gf" pstate="1" speed_file="head.profile">
        <disk id="scratch" read_bw="100MBps" write_bw="50MBps"/>
      </host>
      <link id="head-link" bandwidth="100Mbps" latency="10us" sharing_policy="SPLITDUPLEX"/>
      <host_link id="head" up="head-link_UP" down="head-link_DOWN"/>
      <router id="south-gate"/>
      <backbone id="spine" bandwidth="5Gbps" latency="40us"/>
    </zone>
    <link id="wan" bandwidth="800Mbps" latency="12ms" sharing_policy="FATPIPE"/>
    <zoneRoute src="north" dst="south" gw_src="gate" gw_dst="south-gate"><link_ctn id="wan"/></zoneRoute>
  </zone>
</platform>
