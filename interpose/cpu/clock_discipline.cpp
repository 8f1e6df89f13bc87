#include "interpose/cpu/clock_discipline.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include "core/call_error.h"

namespace vgrid {
namespace {

constexpr double kMostFrequency = 500;
/// `timex::freq` counts this many to a part per million.
constexpr double kFrequencyScale = 65536;
constexpr long kNominalTick = 10'000;
constexpr int kLoopShift = 2;

}  // namespace

double ClockDiscipline::correction() const {
  return frequency_ / 1e6 + static_cast<double>(tick_ - kNominalTick) / kNominalTick +
         to_seconds(slewed_this_second_);
}

void ClockDiscipline::begin_second() {
  constexpr Duration kMostSlew = 500us;
  const Duration of_slew = std::clamp(slew_, -kMostSlew, kMostSlew);
  Duration of_loop = loop_offset_ / (1 << (kLoopShift + constant_));
  if (of_loop == 0s) of_loop = loop_offset_;
  slew_ -= of_slew;
  loop_offset_ -= of_loop;
  slewed_this_second_ = of_slew + of_loop;
}

// After a long pause, a frequency-locked loop adds a quarter of the error in rate that it has seen.
void ClockDiscipline::feed_loop(Duration offset, Duration uptime) {
  const long pause = (uptime - std::exchange(loop_fed_at_, uptime)) / 1s;
  loop_offset_ = offset;
  if (status_ & STA_FREQHOLD) return;
  const double microseconds = to_seconds(offset) * 1e6;
  if (pause > 2048 || (pause >= 256 && (status_ & STA_FLL)))
    frequency_ += microseconds / 4 / static_cast<double>(pause);
  const auto seconds = static_cast<double>(std::min(pause, 1L << (kLoopShift + 1 + constant_)));
  frequency_ += std::ldexp(microseconds * seconds, -2 * static_cast<int>(kLoopShift + 2 + constant_));
  frequency_ = std::clamp(frequency_, -kMostFrequency, kMostFrequency);
}

void ClockDiscipline::take_modes(const timex& request, Duration uptime) {
  constexpr long kLongestError = 16'000'000;
  constexpr long kLargestConstant = 10;
  const unsigned modes = request.modes;
  if (modes & ADJ_STATUS) {
    if ((request.status & ~status_) & STA_PLL) loop_fed_at_ = uptime;
    status_ = (status_ & STA_RONLY) | (request.status & ~STA_RONLY);
  }
  if (modes & ADJ_NANO) status_ |= STA_NANO;
  if (modes & ADJ_MICRO) status_ &= ~STA_NANO;
  if (modes & ADJ_FREQUENCY)
    frequency_ =
        std::clamp(static_cast<double>(request.freq) / kFrequencyScale, -kMostFrequency, kMostFrequency);
  if (modes & ADJ_MAXERROR) most_error_ = std::clamp(request.maxerror, 0L, kLongestError);
  if (modes & ADJ_ESTERROR) likely_error_ = std::clamp(request.esterror, 0L, kLongestError);
  if (modes & ADJ_TIMECONST)
    constant_ = std::min(std::clamp(request.constant, 0L, kLargestConstant) + (status_ & STA_NANO ? 0 : 4),
                         kLargestConstant);
  if ((modes & ADJ_TAI) && request.constant >= 0 && request.constant <= 100'000)
    tai_ = static_cast<int>(request.constant);
  if (const long most = 500ms / unit(); (modes & ADJ_OFFSET) && (status_ & STA_PLL))
    feed_loop(std::clamp(request.offset, -most, most) * unit(), uptime);
  if (modes & ADJ_TICK) tick_ = request.tick;
}

void ClockDiscipline::adjust(timex& request, Duration uptime) {
  constexpr long kLongestSlew = 24h * 365 / 1us;
  const unsigned modes = request.modes;
  if ((modes & ADJ_OFFSET_SINGLESHOT) == ADJ_OFFSET_SINGLESHOT) {
    const Duration left = slew_;
    if (modes != ADJ_OFFSET_SS_READ) slew_ = std::clamp(request.offset, -kLongestSlew, kLongestSlew) * 1us;
    request.offset = left / 1us;
  } else {
    if ((modes & ADJ_TICK) && (request.tick < kNominalTick * 9 / 10 || request.tick > kNominalTick * 11 / 10))
      throw CallError{EINVAL};
    take_modes(request, uptime);
    request.offset = loop_offset_ / unit();
  }
  request = {.modes = modes,
             .offset = request.offset,
             .freq = std::lround(frequency_ * kFrequencyScale),
             .maxerror = most_error_,
             .esterror = likely_error_,
             .status = status_,
             .constant = constant_,
             .precision = 1,
             .tolerance = std::lround(kMostFrequency * kFrequencyScale),
             .tick = tick_,
             .tai = tai_};
}

}  // namespace vgrid
