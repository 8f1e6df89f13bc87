// Two TCPs alone, over a network that loses, reorders and duplicates. The bytes must arrive whole, or the
// connection must fail as Linux's would.
#include <gtest/gtest.h>

#include "core/event_queue.h"
#include "netsim/tcp/connection.h"

namespace vgrid::tcp {
namespace {

class HostilePair {
 public:
  explicit HostilePair(std::uint64_t seed) : random_(seed, "pair") {
    loss_ = any_of(0.0, 0.02, 0.1, 0.3, 0.6);
    duplication_ = any_of(0.0, 0.1, 0.5);
    disorder_ = any_of(0ms, 5ms, 100ms, 3000ms);
    cut_at_ = any_of(kNever, kNever, kNever, Instant(300ms));
    for (const int side : {0, 1}) {
      StreamOptions options{.no_delay = any_of(false, true), .keepalive = {{600s, 75s, 9}}};
      options.host.tcp_congestion_control = any_of(Congestion::cubic, Congestion::reno, Congestion::bbr);
      options.host.tcp_ecn = any_of(0, 1, 2);
      if (any_of(false, true)) options.receive_buffer = Bytes{any_of(2304U, 9000U, 60'000U)};
      if (any_of(false, true)) options.send_buffer = Bytes{any_of(4608U, 50'000U)};
      End& end = ends[side];
      end.text.resize(any_of(0, 1, 3000, 60'000));
      random_.fill(end.text);
      end.reads_from = Instant(any_of(0s, 5s));
      events_.schedule(end.reads_from, Owner::coordinator, [] {});
      end.tcp.emplace(options, Bytes{any_of(576U, 1500U)}, random_.next(), random_,
                      [this, side](const Segment& segments) { return carry(1 - side, segments); });
    }
  }

  /// Until nothing is left to happen.
  void run() {
    ends[0].tcp->connect(events_.now());
    ends[0].has_begun = true;
    for (std::size_t steps = 0; steps < 1'000'000; ++steps) {
      for (End& end : ends) act(end);
      const auto due = [](const End& end) { return std::min(end.tcp->deadline(), end.tcp->idle_deadline()); };
      End& first = due(ends[0]) <= due(ends[1]) ? ends[0] : ends[1];
      if (due(first) < events_.next_time()) {
        events_.skip_to(due(first));
        first.tcp->on_timer(events_.now());
      } else if (events_.next_time() != kNever) {
        events_.run_next();
      } else {
        return;
      }
    }
    FAIL() << "it never ends";
  }

  /// Whether no run of losses that would make Linux give up can be expected.
  bool is_kind() const { return loss_ <= 0.1 && cut_at_ == kNever; }

  struct End {
    std::optional<Connection> tcp;
    bool has_begun = false;
    std::string text;
    std::size_t written = 0;
    std::string heard;
    Instant reads_from;
  };
  std::array<End, 2> ends;

 private:
  template <class First, class... Others>
  First any_of(First first, Others... others) {
    return std::array<First, 1 + sizeof...(others)>{first,
                                                    others...}[random_.next() % (1 + sizeof...(others))];
  }

  Instant carry(int side, const Segment& segments) {
    for (std::size_t first = 0, count = 0; first < segments.count(); first += count) {
      count = 1 + random_.next() % (segments.count() - first);
      Segment run = segments.slice(first, count);
      if (run.ecn == Ecn::capable && random_.fraction() < 0.05) run.ecn = Ecn::congested;
      for (int copies = random_.fraction() < duplication_ ? 2 : 1; copies > 0; --copies) {
        if (random_.fraction() < loss_ || events_.now() >= cut_at_) continue;
        const Duration delay = 20ms + scaled(disorder_, random_.fraction());
        events_.schedule(events_.now() + delay, Owner::coordinator, [this, side, run] { arrive(side, run); });
      }
    }
    return events_.now();
  }

  void arrive(int side, const Segment& segment) {
    End& end = ends[side];
    if (!end.has_begun && segment.header.has(kSyn)) {
      end.has_begun = true;
      end.tcp->answer(segment, events_.now());
    } else if (end.tcp->state() != TcpState::closed) {
      end.tcp->receive(segment, events_.now());
    } else if (!segment.header.has(kRst)) {
      carry(1 - side, reset_for(segment));
    }
  }

  void act(End& end) {
    Connection& tcp = *end.tcp;
    while (end.written < end.text.size() && tcp.send_room() > 0) {
      const std::string_view piece =
          std::string_view(end.text).substr(end.written, 1 + random_.next() % tcp.send_room());
      tcp.send(ByteRope(piece), events_.now());
      end.written += piece.size();
    }
    if (end.written == end.text.size()) tcp.finish_sending(events_.now());
    while (events_.now() >= end.reads_from && !tcp.received().empty()) {
      const std::string piece = tcp.received().part(0, 1 + random_.next() % 5000).text();
      end.heard += piece;
      tcp.consume(piece.size());
      tcp.note_read(piece.size(), events_.now());
    }
  }

  EventQueue events_;
  RandomStream random_;
  double loss_;
  double duplication_;
  Duration disorder_;
  Instant cut_at_;
};

TEST(TcpProperty, TheBytesArriveWholeOrTheConnectionFails) {
  constexpr std::uint64_t kSeeds = 1000;
  std::uint64_t failures = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    HostilePair pair(seed);
    ASSERT_NO_FATAL_FAILURE(pair.run());
    for (const int side : {0, 1}) {
      const auto& own = pair.ends[side];
      const std::string& whole = pair.ends[1 - side].text;
      const int error = own.tcp->error();
      ASSERT_EQ(own.tcp->state(), TcpState::closed);
      ASSERT_TRUE(whole.starts_with(own.heard));
      ASSERT_TRUE(!own.tcp->peer_finished() || own.heard == whole);
      ASSERT_TRUE(error != 0 || !own.has_begun || own.tcp->peer_finished());
      ASSERT_TRUE(error == 0 || error == ETIMEDOUT || error == ECONNRESET || error == EPIPE ||
                  error == ECONNREFUSED);
      ASSERT_TRUE(!pair.is_kind() || (error == 0 && own.heard == whole)) << "error " << error;
      failures += error != 0;
    }
  }
  EXPECT_GT(failures, kSeeds / 10);
}

}  // namespace
}  // namespace vgrid::tcp
