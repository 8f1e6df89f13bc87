// Usage: vgrid_flows FLOWS. Runs the flows of many_flows.h in the flow model, with no guests. Prints each
// receiver's address, and when it had its last byte.
#include <fmt/format.h>

#include <list>

#include "grid/load.h"
#include "many_flows.h"
#include "netsim/network.h"

namespace {

using namespace vgrid;
using namespace many_flows;

/// Each site has its senders first, and then its receivers.
Experiment make_grid(int hosts_in_site) {
  std::string sites;
  std::string links;
  for (int site = 0; site < kSites; ++site) {
    sites += fmt::format("  s{}: {{hosts: 'h[1-{}]', lan: {{bandwidth: {} bit/s, latency: {} s}}}}\n", site,
                         hosts_in_site, kLanRate, kLanLatency);
    links += fmt::format("  l{0}: {{between: [s{0}, hub], bandwidth: {1} bit/s, latency: {2} s}}\n", site,
                         kWanRate, kWanLatency);
  }
  return parse_experiment(
      "vgrid: 1\nmodels: {network: flow}\nrouters: hub\nsites:\n" + sites + "links:\n" + links,
      "/usr/flows.yaml");
}

struct Receivers : TransportUser {
  Admission admit(const FourTuple&) override { return {Admission::Verdict::accept}; }
  bool deliver(const IpPacket&, Interface) override { return false; }
  bool has_raw_tcp_socket() const override { return false; }
  bool has_joined(IpAddress, Interface) const override { return false; }
  void accept(const FourTuple& ends, std::unique_ptr<Stream> stream) override {
    const auto read = [this, ends, &open = *streams.emplace_back(std::move(stream))] {
      for (std::size_t size; (size = open.received().size()) > 0; open.note_read(size)) {
        open.consume(size);
        missing -= size;
        last_bytes[ends.local.address] = events.now();
      }
    };
    streams.back()->observe(read);
    read();
  }

  EventQueue events;
  std::map<IpAddress, Instant> last_bytes;
  std::list<std::unique_ptr<Stream>> streams;
  std::size_t missing = 0;
};

}  // namespace

int main(int count, char** words) try {
  if (count != 2) return 2;
  const int flows = std::stoi(words[1]);
  const int senders = flows / kSites + 1;
  const Experiment experiment = make_grid(2 * senders);
  const Grid& grid = experiment.grid;
  Receivers receivers;
  EventQueue& events = receivers.events;
  const auto network = Network::make(experiment, events, {});
  std::list<std::unique_ptr<Stream>> streams;
  std::list<std::size_t> unsent;
  const ByteRope bytes(std::string(1 << 16, 'x'));
  for (int flow = 0; flow < flows; ++flow) {
    const HostId from = grid.sites[source_site(flow)].hosts[flow / kSites];
    const HostId to = grid.sites[target_site(flow)].hosts[senders + flow / kSites];
    network->transport(to).attach(&receivers);
    Stream& stream = *streams.emplace_back(network->transport(from).connect(
        {{grid.node_of(from).address, 1}, {grid.node_of(to).address, 1}}, {}));
    receivers.missing += size_of(flow);
    stream.observe([&, &left = unsent.emplace_back(size_of(flow))] {
      for (std::size_t size; (size = std::min({left, stream.send_room(), bytes.size()})) > 0; left -= size)
        stream.send(bytes.part(0, size));
    });
  }
  while (receivers.missing > 0 && events.next_time() != kNever) events.run_next();
  for (const auto& [address, time] : receivers.last_bytes)
    fmt::print("{} {}\n", address.text(), to_seconds(time));
  // They must end before their network does.
  receivers.streams.clear();
  return receivers.missing == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
