// Usage: simgrid_transfers FLOWS BYTES LATENCY. Prints the seconds that SimGrid's default network model gives
// for the transfers of bench/network, over a link of 1 Gbit/s with that latency in seconds.
#include <cstdio>
#include <simgrid/s4u.hpp>

namespace s4u = simgrid::s4u;

int main(int count, char** words) {
  s4u::Engine engine(&count, words);
  if (count != 4) return 2;
  s4u::NetZone* zone = s4u::create_full_zone("grid");
  const auto link = [&](const std::string& name, double bits_per_second, double latency) {
    const auto* made =
        zone->create_split_duplex_link(name, bits_per_second / 8)->set_latency(latency)->seal();
    return s4u::LinkInRoute(made, s4u::LinkInRoute::Direction::UP);
  };
  const s4u::LinkInRoute wide_area = link("wan", 1e9, std::stod(words[3]));
  std::vector<std::pair<s4u::Host*, s4u::Host*>> pairs;
  for (int flow = 0; flow < std::stoi(words[1]); ++flow) {
    const std::string number = std::to_string(flow);
    s4u::Host* from = zone->create_host("a" + number, 1e9)->seal();
    s4u::Host* to = zone->create_host("b" + number, 1e9)->seal();
    zone->add_route(from->get_netpoint(), to->get_netpoint(), nullptr, nullptr,
                    {link("a" + number, 1e10, 25e-6), wide_area, link("b" + number, 1e10, 25e-6)}, true);
    pairs.emplace_back(from, to);
  }
  zone->seal();
  for (const auto& ends : pairs) {
    s4u::Actor::create("sender", ends.first,
                       [&] { s4u::Comm::sendto(ends.first, ends.second, std::stoull(words[2])); });
  }
  engine.run();
  std::printf("%.9f\n", s4u::Engine::get_clock());
}
