// What firewalls, NAT and hosts' own filters have stopped.
import { hint, html, table } from "../dom";
import { seconds } from "../format";
import type { Blocked } from "./records";

const REASONS: Record<Blocked["reason"], string> = {
  firewall: "its firewall",
  nat: "its NAT",
  "no state": "a connection that it does not know, or has forgotten",
  "host filter": "its own filter rules",
};

export function blockedTraffic(all: Blocked[]): HTMLElement[] {
  if (all.length === 0) return [];
  const rows = all.map((one) => [
    one.place,
    REASONS[one.reason],
    one.source,
    one.destination,
    one.port === null ? one.protocol : `${one.protocol} port ${one.port}`,
    d3.format(",")(one.packets),
    seconds(one.first),
    seconds(one.last),
  ]);
  return [
    html("h2", {}, "What was blocked"),
    table("blocked", ["at", "because of", "from", "to", "what", "packets", "first", "last"], rows),
    hint("The earliest come first. The table `blocked` of results.sqlite has all."),
  ];
}
