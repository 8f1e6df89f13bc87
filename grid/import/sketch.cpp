#include "grid/import/sketch.h"

#include <fmt/format.h>

#include <cmath>

#include "core/errors.h"

namespace vgrid::importer {

Figures in_series(const Figures& first, const Figures& second) {
  constexpr Duration kLongest = 1000 * 24h;
  return {std::min(first.latency + second.latency, kLongest), std::min(first.bandwidth, second.bandwidth),
          first.loss + second.loss - first.loss * second.loss, first.jitter + second.jitter};
}

Figures half_of(const Figures& whole) {
  return {whole.latency / 2, whole.bandwidth, 1 - std::sqrt(1 - whole.loss), whole.jitter / 2};
}

Figures both_ways(const Figures& there, const Figures& back) {
  return there == back ? there : half_of(in_series(there, back));
}

bool alike(const Figures& one, const Figures& other) {
  return one.bandwidth == other.bandwidth && std::chrono::abs(one.latency - other.latency) <= 10ns;
}

Duration latency_of(double seconds) {
  if (seconds < 0 || seconds > 365 * 86400) throw InputError("a latency must be from 0 s to 365 d");
  return scaled(1s, seconds);
}

BitRate bandwidth_of(double bits_per_second) {
  if (bits_per_second < 1) throw InputError("a bandwidth must be at least 1 bit/s");
  if (bits_per_second > static_cast<double>(kFastest.per_second)) return kUnlimited;
  return {static_cast<std::uint64_t>(std::llround(bits_per_second))};
}

std::string latency_text(Duration latency) {
  const auto nanoseconds = static_cast<double>(latency.count());
  return latency < 1ms ? fmt::format("{} us", nanoseconds / 1e3) : fmt::format("{} ms", nanoseconds / 1e6);
}

std::string bandwidth_text(BitRate bandwidth) {
  if (bandwidth == kUnlimited) return "no limit";
  const auto number = static_cast<double>(bandwidth.per_second);
  double worth = 1;
  const char* prefix = "";
  for (const char* larger : {"k", "M", "G", "T"}) {
    if (number < worth * 1000) break;
    worth *= 1000;
    prefix = larger;
  }
  return fmt::format("{} {}bit/s", number / worth, prefix);
}

std::string joined_labels(const std::string& first, const std::string& second) {
  constexpr std::size_t kLongEnough = 64;
  if (second.empty() || first.size() > kLongEnough) return first;
  return first.empty() ? second : first + "-" + second;
}

}  // namespace vgrid::importer
