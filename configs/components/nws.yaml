# Monitors in the manner of the Network Weather Service. Sensors measure the hosts' free CPU, and the bandwidth and
# round trip between hosts. On the clients, `nws` asks for forecasts.
vgrid: 1
vars:
  server:
  hosts: all
  sources: $<server>
  clients: $<server>
  period: 10 s
  probe: 256 KiB

services:
  sensor:
    hosts: [$<hosts>, $<sources>]
    needs: &python {python3: /usr/bin/python3}
    files:
      /usr/local/lib/nws/sensor.py: {from: nws/sensor.py}
      /usr/local/lib/nws/messages.py: &messages {from: nws/messages.py}
    run: [/usr/bin/python3, -BSE, /usr/local/lib/nws/sensor.py]
    ready: {port: 8061}
  server:
    hosts: $<server>
    after: sensor
    needs: *python
    env:
      HOSTS: {hosts: $<hosts>}
      SOURCES: {hosts: $<sources>}
      PERIOD: $<period / 1s>
      PROBE: $<probe / 1B>
    files:
      /usr/local/lib/nws/server.py: {from: nws/server.py}
      /usr/local/lib/nws/forecaster.py: {from: nws/forecaster.py}
      /usr/local/lib/nws/messages.py: *messages
    run: [/usr/bin/python3, -BSE, /usr/local/lib/nws/server.py]
    ready: {port: 8060}

jobs:
  configure:
    hosts: $<clients>
    needs: *python
    files:
      /etc/nws-server: {host: $<server>}
      /usr/local/lib/nws/query.py: {from: nws/query.py}
      /usr/local/lib/nws/messages.py: *messages
    run: ln -sf ../lib/nws/query.py /usr/local/bin/nws
