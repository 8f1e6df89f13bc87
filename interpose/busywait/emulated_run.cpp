#include "interpose/busywait/emulated_run.h"

#include <algorithm>
#include <utility>

namespace vgrid::busywait {
namespace {

using End = EmulatedRun::End;

/// The most instructions to emulate in one run. That covers a message's way through an MPI library, and costs
/// about as much as four ptrace stops.
constexpr int kLookahead = 3000;
constexpr int kLookaheadPerThread = 200;
/// The lower limit for a place from which emulation has kept leading into plain work.
constexpr int kGlance = 60;
/// A loop of fewer than kTightLoop instructions that repeats kIterationsOfWork times is taken for work.
constexpr int kTightLoop = 16;
constexpr int kIterationsOfWork = 24;
/// After this many instructions, a breakpoint ends the run, so that it is never far ahead of other threads.
constexpr int kLongestUnordered = 1000;
/// The first iterations of a loop may differ from the rest, so one failure to park it is not final.
constexpr int kTriesToPark = 3;

class Run {
 public:
  Run(const Subject& subject, SyncPoints& points, const RunTerms& terms)
      : subject_(subject),
        points_(points),
        terms_(terms),
        emulator_(subject.context, subject.memory, none_),
        calls_(subject.environment, emulator_, IdleCalls::Purpose::execution),
        start_(emulator_.position()),
        start_stack_(emulator_.stack_top()) {}

  EmulatedRun run() {
    SyncPolicy::Path& first = points_.policy.path(start_, emulator_.stack_top());
    subject_.memory.prefetch(first.blocks);
    End end = End::stuck;
    try {
      end = follow();
    } catch (const Halt&) {
      end = is_at_call() ? End::at_call : emulator_.counts().all > 0 ? End::at_work : End::stuck;
    }
    if (path_) path_->misses = end == End::at_work ? path_->misses + 1 : 0;
    if (end != End::parked && !commit()) end = committed_.cost > 0 ? End::at_work : End::stuck;
    first.note_needed(subject_.memory.used_blocks());
    committed_.end = end;
    committed_.has_met_loop = tries_ > 0;
    return committed_;
  }

 private:
  End follow() {
    for (int steps = 0, left = 0;; ++steps, --left) {
      const std::uint64_t position = emulator_.position();
      const bool has_breakpoint = points_.breakpoints.has(position);
      const bool is_back = terms_.was_woken && position == start_ && emulator_.stack_top() == start_stack_;
      if (has_breakpoint || is_back || steps == 0) {
        if (steps > kLongestUnordered) return has_breakpoint ? End::at_breakpoint : End::at_work;
        const bool is_at_loop = is_back ? steps > 0 : has_breakpoint && points_.policy.site(position).is_loop;
        if (is_at_loop && calls_.elapsed() >= static_cast<double>(subject_.environment.lag().count())) {
          if (++tries_ > kTriesToPark) return End::in_loop;
          if (!commit()) throw Halt();
          if (terms_.try_to_park(calls_.cost())) return End::parked;
        }
        if (path_) path_->misses = 0;
        path_ = &points_.policy.path(position, emulator_.stack_top());
        iterations_ = 0;
        left = path_->is_worth_following()
                   ? kLookahead + kLookaheadPerThread * static_cast<int>(terms_.threads)
                   : kGlance;
      }
      if (left == 0 && steps >= kLookahead && calls_.count() > 1) return End::polling;
      if (left == 0 || iterations_ == kIterationsOfWork) return End::at_work;
      calls_.step();
      if (emulator_.position() <= position) {
        const bool is_tight = std::exchange(last_jump_back_, steps) + kTightLoop > steps;
        iterations_ = std::exchange(back_edge_, emulator_.position()) == emulator_.position() && is_tight
                          ? iterations_ + 1
                          : 0;
      }
      if (steps == 0 && !emulator_.memory().entries().empty())
        committed_.first_word = emulator_.memory().entries().front().address;
    }
  }

  bool is_at_call() const {
    try {
      return Decoder(subject_.memory).at(emulator_.position()).mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    } catch (const Halt&) {
      return false;
    }
  }

  // A write to a page that is read-only fails. The thread must then run the same instructions, and take the
  // fault.
  bool commit() {
    has_failed_ = has_failed_ || !emulator_.commit();
    if (has_failed_) return false;
    committed_.cost = calls_.cost();
    committed_.cost_of_calls = calls_.cost_of_calls();
    return true;
  }

  const Subject& subject_;
  SyncPoints& points_;
  const RunTerms& terms_;
  Expressions none_;
  Emulator emulator_;
  IdleCalls calls_;
  std::uint64_t start_;
  std::uint64_t start_stack_;
  SyncPolicy::Path* path_ = nullptr;
  int tries_ = 0;
  std::uint64_t back_edge_ = 0;
  int last_jump_back_ = 0;
  int iterations_ = 0;
  bool has_failed_ = false;
  EmulatedRun committed_{End::stuck};
};

}  // namespace

EmulatedRun run_by_emulation(const Subject& subject, SyncPoints& points, const RunTerms& terms) {
  points.policy.forget_paths_if_many();
  return Run(subject, points, terms).run();
}

std::vector<std::uint64_t> words_awaited_next(const Subject& subject, SyncPoints& points) {
  Expressions none;
  Emulator emulator(subject.context, subject.memory, none);
  IdleCalls calls(subject.environment, emulator, IdleCalls::Purpose::execution);
  try {
    for (int steps = 0; steps < kLookahead; ++steps) calls.step();
  } catch (const Halt&) {
  }
  constexpr int kLoadsOfALoop = 4;
  std::vector<std::uint64_t> known;
  std::vector<std::uint64_t> others;
  for (const ShadowMemory::Entry& entry : emulator.memory().entries()) {
    if (entry.inputs && points.policy.is_reader(entry.reader)) {
      known.push_back(entry.address);
    } else if (entry.loads >= kLoadsOfALoop && !entry.written) {
      others.push_back(entry.address);
    }
  }
  // There may be more than can be watched at once, so each call starts with others.
  if (!others.empty())
    std::rotate(others.begin(),
                others.begin() + static_cast<long>(points.policy.count_look() * 3 % others.size()),
                others.end());
  known.insert(known.end(), others.begin(), others.end());
  return known;
}

}  // namespace vgrid::busywait
