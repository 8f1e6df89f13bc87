<?xml version='1.0'?>
<platform version="2">
  <host id="one" power="1000000000"/>
  <host id="two" power="2.5E8"/>
  <link id="wire" bandwidth="1250000" latency="0.004"/>
  <route src="one" dst="two"><link:ctn id="wire"/></route>
  <route src="two" dst="one"><link:ctn id="wire"/></route>
</platform>
