// Usage: simgrid_flows FLOWS. Runs the flows of many_flows.h in SimGrid's default model, with no actors.
#include <simgrid/s4u.hpp>

#include "many_flows.h"

namespace s4u = simgrid::s4u;
using namespace many_flows;

int main(int count, char** words) {
  s4u::Engine engine(&count, words);
  if (count != 2) return 2;
  // A star gives each host its way to the router and back, so it needs no table of all pairs.
  s4u::NetZone* zone = s4u::create_star_zone("grid");
  const auto link = [&](const std::string& name, double rate, double latency) {
    return s4u::LinkInRoute(zone->create_split_duplex_link(name, rate / 8)->set_latency(latency)->seal(),
                            s4u::LinkInRoute::Direction::UP);
  };
  std::vector<s4u::LinkInRoute> wide_area;
  for (int site = 0; site < kSites; ++site)
    wide_area.push_back(link("s" + std::to_string(site), kWanRate, kWanLatency));
  const auto host = [&](const std::string& name, int site) {
    s4u::Host* made = zone->create_host(name, 1e9)->seal();
    zone->add_route(made->get_netpoint(), nullptr, nullptr, nullptr,
                    {link(name, kLanRate, kLanLatency), wide_area[site]}, true);
    return made;
  };
  std::vector<std::pair<s4u::Host*, s4u::Host*>> pairs;
  for (int flow = 0; flow < std::stoi(words[1]); ++flow) {
    const std::string number = std::to_string(flow);
    pairs.emplace_back(host("a" + number, source_site(flow)), host("b" + number, target_site(flow)));
  }
  zone->seal();
  std::vector<s4u::CommPtr> transfers;
  for (const auto& [from, to] : pairs)
    transfers.push_back(s4u::Comm::sendto_async(from, to, size_of(static_cast<int>(transfers.size()))));
  engine.run();
  const auto has_ended = [](const s4u::CommPtr& one) {
    return one->get_state() == s4u::Activity::State::FINISHED;
  };
  return std::all_of(transfers.begin(), transfers.end(), has_ended) ? 0 : 1;
}
