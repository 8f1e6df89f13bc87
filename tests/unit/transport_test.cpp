// TCP in both models, without guests.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "core/random.h"
#include "grid/load.h"
#include "netsim/network.h"

namespace vgrid {
namespace {

/// Two hosts. The second listens on port 1.
class TwoHosts : public TransportUser {
 public:
  TwoHosts(const char* model, const std::string& link, std::uint64_t seed, const StreamOptions& options = {})
      : experiment_(parse_experiment(
            fmt::format(
                "{{vgrid: 1, seed: {}, models: {{network: {}}}, sites: {{a: {{hosts: p}}, b: {{hosts: q}}}}, "
                "links: {{l: {{between: [a, b], {}}}}}}}",
                seed, model, link),
            "/usr/a.yaml")),
        network_(Network::make(experiment_, events, {})),
        options_(options) {
    network_->transport(HostId{1}).attach(this);
  }

  std::unique_ptr<Stream> connect(std::uint16_t port) {
    const Grid& grid = experiment_.grid;
    return network_->transport(HostId{0}).connect(
        {{grid.node_of(HostId{0}).address, 9}, {grid.node_of(HostId{1}).address, port}}, options_);
  }

  void lose_all_for(Duration span) {
    const auto set_loss = [this](double loss) {
      const Targets link{{static_cast<LinkId>(experiment_.grid.links.size() - 1)}};
      const Change change{.loss = {{loss, loss}}};
      network_->apply({&link, &change});
    };
    set_loss(1);
    events.schedule(events.now() + span, Owner::coordinator, [set_loss] { set_loss(0); });
  }

  /// Calls `act` after each event, until it returns true or nothing is left to happen.
  template <class Act>
  bool run_until(Act act) {
    while (!act()) {
      if (events.next_time() > Instant(24h)) return false;
      events.run_next();
    }
    return true;
  }

  Admission admit(const FourTuple& ends) override {
    return {ends.local.port == 1 ? Admission::Verdict::accept : Admission::Verdict::refuse, options_};
  }
  void accept(const FourTuple&, std::unique_ptr<Stream> stream) override { served = std::move(stream); }
  bool deliver(const IpPacket&, Interface) override { return false; }
  bool has_raw_tcp_socket() const override { return false; }
  bool has_joined(IpAddress, Interface) const override { return false; }

  EventQueue events;

 private:
  Experiment experiment_;
  std::unique_ptr<Network> network_;
  StreamOptions options_;

 public:
  std::unique_ptr<Stream> served;
};

std::string read_all(Stream& stream) {
  std::string text = stream.received().text();
  stream.consume(text.size());
  if (!text.empty()) stream.note_read(text.size());
  return text;
}

/// Sends `text` in pieces of random size, and collects what the peer sends.
struct Talker {
  std::string text;
  std::size_t sent = 0;
  std::string heard;

  void act(Stream& stream, RandomStream& random, bool reads) {
    while (sent < text.size() && stream.send_room() > 0) {
      const std::size_t size = std::min({stream.send_room(), text.size() - sent, 1 + random.next() % 9000});
      stream.send(ByteRope(std::string_view(text).substr(sent, size)));
      sent += size;
    }
    if (sent == text.size() && stream.established()) stream.finish_sending();
    if (!reads || stream.received().empty()) return;
    heard += read_all(stream);
  }
};

class Tcp : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Models, Tcp, testing::Values("packet", "flow"));

constexpr const char* kLink = "bandwidth: 100 Mbit/s, latency: 10 ms";

TEST_P(Tcp, EveryByteArrivesOverRandomLossyLinks) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    RandomStream random(seed, "set-up");
    const auto any_of = [&](auto... choices) {
      return std::array{choices...}[random.next() % sizeof...(choices)];
    };
    const std::string link =
        fmt::format("bandwidth: {} Mbit/s, latency: {} ms, loss: {}%, queue: {} kB", any_of(1, 100, 1000),
                    any_of(0.1, 5.0, 80.0), any_of(0, 1, 3, 10), any_of(3, 30, 3000));
    StreamOptions options{.no_delay = any_of(false, true)};
    if (any_of(false, true)) options.receive_buffer = Bytes{any_of(2304U, 8000U, 131072U)};
    if (any_of(false, true)) options.send_buffer = Bytes{any_of(4608U, 60000U)};
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, link));

    TwoHosts hosts(GetParam(), link, seed, options);
    std::array<Talker, 2> talkers;
    for (Talker& talker : talkers) {
      talker.text.resize(any_of(0, 1, 50'000, 200'000));
      random.fill(talker.text);
    }
    // Neither reads at first, so that the windows fill.
    const Instant reading_starts(any_of(0s, 3s));
    hosts.events.schedule(reading_starts, Owner::coordinator, [] {});
    const auto caller = hosts.connect(1);
    ASSERT_TRUE(hosts.run_until([&] {
      const bool reads = hosts.events.now() >= reading_starts;
      talkers[0].act(*caller, random, reads);
      if (hosts.served) talkers[1].act(*hosts.served, random, reads);
      return reads && hosts.served && hosts.served->peer_finished() && caller->peer_finished();
    }));
    ASSERT_TRUE(talkers[0].heard == talkers[1].text && talkers[1].heard == talkers[0].text);
  }
}

TEST_P(Tcp, AClosedPortRefusesInOneRoundTrip) {
  TwoHosts hosts(GetParam(), kLink, 1);
  const auto caller = hosts.connect(2);
  ASSERT_TRUE(hosts.run_until([&] { return caller->error() != 0; }));
  EXPECT_EQ(caller->error(), ECONNREFUSED);
  // Two LANs of 25 us each way; sending two small packets takes 15 us.
  EXPECT_NEAR(to_seconds(hosts.events.now()), 0.0201, 20e-6);
}

TEST_P(Tcp, AnAbortIsAResetAndNotAnEnd) {
  TwoHosts hosts(GetParam(), kLink, 1);
  const auto caller = hosts.connect(1);
  ASSERT_TRUE(hosts.run_until([&] { return hosts.served != nullptr; }));
  hosts.served->abort();
  ASSERT_TRUE(hosts.run_until([&] { return caller->error() != 0; }));
  EXPECT_EQ(caller->error(), ECONNRESET);
  EXPECT_FALSE(caller->peer_finished());
}

TEST_P(Tcp, DataForAClosedPeerIsAnsweredWithAReset) {
  TwoHosts hosts(GetParam(), kLink, 1);
  const auto caller = hosts.connect(1);
  ASSERT_TRUE(hosts.run_until([&] { return hosts.served != nullptr; }));
  hosts.served.reset();
  ASSERT_TRUE(hosts.run_until([&] { return caller->peer_finished(); }));
  caller->send(ByteRope("late"));
  ASSERT_TRUE(hosts.run_until([&] { return caller->error() != 0; }));
  EXPECT_EQ(caller->error(), EPIPE);
}

TEST_P(Tcp, ALostTailIsFoundByAProbeBeforeTheTimeout) {
  TwoHosts hosts(GetParam(), kLink, 1);
  const auto caller = hosts.connect(1);
  ASSERT_TRUE(hosts.run_until([&] { return hosts.served != nullptr; }));
  caller->send(ByteRope("time the path"));
  ASSERT_TRUE(hosts.run_until([&] { return caller->statistics().unacknowledged.count == 0; }));
  const Instant start = hosts.events.now();
  hosts.lose_all_for(5ms);
  caller->send(ByteRope(std::string(3 * std::size_t{1448}, 'x')));
  ASSERT_TRUE(hosts.run_until([&] { return hosts.served->received().size() > 3 * std::size_t{1448}; }));
  // The probe leaves after two round trips and 2 ms, up to Linux's next tick. Its answer lets one segment be
  // repeated, and that one's answer the other.
  EXPECT_NEAR(to_seconds(hosts.events.now() - start), 0.044 + 2.5 * 0.0201, 0.002);
}

TEST_P(Tcp, SlowStartDoublesFromTenSegments) {
  TwoHosts hosts(GetParam(), "bandwidth: 10 Gbit/s, latency: 50 ms", 1);
  const auto caller = hosts.connect(1);
  RandomStream random(1, "pieces");
  Talker talker{std::string((10 + 20 + 40 + 80) * 1448 - 5000, 'x')};
  ASSERT_TRUE(hosts.run_until([&] {
    talker.act(*caller, random, false);
    if (hosts.served) read_all(*hosts.served);
    return hosts.served && hosts.served->peer_finished();
  }));
  // One round trip to connect, three full ones, and the last flight's way there.
  EXPECT_NEAR(to_seconds(hosts.events.now()), 4.5 * 0.1001, 0.001);
}

}  // namespace
}  // namespace vgrid
