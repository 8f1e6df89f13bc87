#!/bin/bash
# Joins hosts to one router on Linux itself, each in a network namespace, and runs probes.py on them.
# Run it in user, mount, pid and network namespaces of its own, in a folder that has gateway.nft, and NAME.sh
# and NAME.targets for each host. Its arguments are NAME=IPV4,IPV6, and the first one is the router's.
set -euo pipefail
probes=$(dirname "$0")/probes.py
mount -t tmpfs none /run

# The errors of ICMP are not rationed in vgrid. These settings belong to the namespace.
settings=(net.ipv4.icmp_ratemask=0 net.ipv6.icmp.ratemask=129 net.ipv6.conf.default.accept_dad=0)
sysctl -qw "${settings[@]}" net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
nft -f gateway.nft
sysctl -qw net.netfilter.nf_conntrack_tcp_loose=0
ip link set lo up
IFS='=,' read -r _ four six <<< "$1"
ip address add "$four" dev lo
ip address add "$six" dev lo
shift

for host; do
  IFS='=,' read -r name four six <<< "$host"
  ip netns add "$name"
  ip netns exec "$name" sysctl -qw "${settings[@]}"
  # With one Ethernet address for all, there is no neighbour discovery for a filter to stop.
  ip link add "$name" address 02:00:00:00:00:01 type veth peer eth0 address 02:00:00:00:00:01 netns "$name"
  ip link set "$name" arp off up
  ip -n "$name" link set lo up
  ip -n "$name" link set eth0 arp off up
  for address in "$four" "$six"; do
    ip route add "$address" dev "$name"
    ip -n "$name" address add "$address" dev eth0
  done
  ip -n "$name" -4 route add default dev eth0
  ip -n "$name" -6 route add default dev eth0
  ip netns exec "$name" sh -e "$name.sh"
  read -r _ < <(ip netns exec "$name" python3 "$probes" serve "$name")
done

clients=()
for host; do
  name=${host%=*}
  ip netns exec "$name" xargs -a "$name.targets" python3 "$probes" try > "$name.out" &
  clients+=($!)
done
wait "${clients[@]}"
