#include "interpose/sched/fast_path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "interpose/trace/injection.h"

namespace vgrid::fast {
namespace {

using Pages = ProcessState::Pages;

/// Mapping the pages into a process costs about as much as this many calls.
constexpr int kChancesToMapPages = 32;
constexpr int kTurnsAloneForPipes = 8;
/// While another thread runs, it may be writing to memory that this one polls.
constexpr int kReadingsAmongOthers = 8;

bool may_use_page(const Process& process) {
  return !process.has_unread_mappings && process.fast.pages == Pages::mapped && !process.has_own_filter &&
         !process.cpu_clock_sum;
}

/// Its timers' signals must not come late.
Instant next_timer_of(const HostContext& host, const Process& process) {
  const ProcessTimers& timers = process.timers;
  return later(host.now(), std::max(std::min(timers.least_slack(false), timers.least_slack(true)), 0ns));
}

/// Until when the thread may tell the time by itself. Its process's other threads must never find the clock
/// behind what it has read.
Instant deadline_for(HostContext& host, const Process& process) {
  const Instant due = next_timer_of(host, process);
  if (process.threads.size() == 1) return due;
  const Instant deadline =
      host.worker.settings.has_peers ? host.now() : std::min(due, host.worker.events.next_time());
  if (!host.log) return deadline;
  // A replay may have other hosts on its worker, and so other events.
  constexpr Duration kLongest = 8ms;
  return later(host.now(), host.log->exchange(std::min(deadline - host.now(), kLongest) / 1us) * 1us);
}

}  // namespace

// Whether no other thread would wake, or see anything early, if this one used the pipe unseen.
bool FastPath::has_pipe_to_itself(const Call& call, const GuestFile& pipe) const {
  if (turns_in_a_row_ < kTurnsAloneForPipes || host_.model.running() > 0 ||
      excluded_pipes_.contains(pipe.status().st_ino) || !pipe.is_unnamed_pipe() || (pipe.flags() & O_ASYNC))
    return false;
  const auto may_be_it = [&](const auto& file) {
    return file->is_anonymous() || file->status().st_ino == pipe.status().st_ino;
  };
  for (const auto& [pid, process] : processes_.all()) {
    for (const auto& thread : process->threads) {
      const Call* waiting = thread->borrower();
      if (!waiting || waiting == &call) continue;
      if (thread->also == Wait::Also::activity || std::ranges::any_of(waiting->files(), may_be_it))
        return false;
    }
  }
  return true;
}

// The grant that a call's descriptor can have, if any.
std::uint64_t Grants::*FastPath::grant_for(Call& call) const {
  const bool writes = call.number() == SYS_write;
  if (page_->is_fixed || (!writes && call.number() != SYS_read && call.number() != SYS_pread64))
    return nullptr;
  // Another thread could close the descriptor.
  if (call.word(0) >= 64 || call.process().threads.size() > 1) return nullptr;
  const GuestFile& file = call.file(call.integer(0));
  if (file.is_device() && file.status().st_rdev == makedev(1, 3))
    return writes ? &Grants::plain_writes : &Grants::plain_reads;
  if (file.is_pipe() && has_pipe_to_itself(call, file))
    return writes ? &Grants::pipe_writes : &Grants::pipe_reads;
  const bool is_free = S_ISREG(file.status().st_mode) && file.status().st_dev != host_.proc_device &&
                       host_.facts().disks.empty() && !host_.has_remote_files &&
                       !host_.is_in_shared_folder(file);
  // A write to a file stays intercepted, as it must move the file's virtual time of modification.
  return is_free && !writes ? &Grants::plain_reads : nullptr;
}

std::optional<int> FastPath::consider(Call& call, const Outcome& outcome) const {
  Process& process = call.process();
  ProcessState& state = process.fast;
  if (!state.vdso.is_installed() || state.pages == Pages::refused || process.has_own_filter)
    return std::nullopt;
  const bool reads_clock = outcome.kind == Outcome::Kind::answer && is_natively_in_vdso(call.number());
  const auto grant = outcome.kind == Outcome::Kind::pass ? grant_for(call) : nullptr;
  // In a run that must repeat, a memory limit can end a turn between any two instructions.
  const bool suits_ring = !(host_.worker.settings.must_repeat() && host_.facts().memory) &&
                          RingCalls::could_use_ring(call, outcome);
  if ((grant || suits_ring) && state.pages == Pages::mapped) {
    state.vdso.patch(call.thread().tracee, call.request());
    if (grant) process.descriptors.grants.*grant |= 1ULL << call.word(0);
    if (suits_ring) RingCalls::list_socket(call);
  }
  if (state.pages == Pages::mapped || !(reads_clock || grant || suits_ring) ||
      ++state.chances < kChancesToMapPages || process.stopping || call.thread().maybe_signalled)
    return std::nullopt;
  state.pages = Pages::refused;
  const int number = call.give(core_.shared_page->file(), true);
  return number < 0 ? std::nullopt : std::optional(number);
}

void FastPath::note_signal(Thread& thread) {
  std::string before(kRdtscp.size(), '\0');
  thread.tracee.memory().read_some({Registers(thread.tracee).raw().rip - before.size()}, before);
  if (before.ends_with(kRdtsc) || before == kRdtscp) thread.process->fast.may_resume_after_counter = true;
}

// No thread may ever go on from between the two instructions that the patch covers.
bool FastPath::take_over_counter(Thread& thread, std::uint64_t site) {
  // To patch takes a search of the whole library.
  constexpr int kTrapsToPatch = 1024;
  constexpr std::uint64_t kLongestPatch = 7;
  Process& process = *thread.process;
  ProcessState& state = process.fast;
  if (state.pages != Pages::mapped || state.may_resume_after_counter || process.has_own_filter) return false;
  if (++state.counter_traps[site] % kTrapsToPatch != 0) return false;
  const auto is_there = [&](const auto& other) {
    return other.get() != &thread && other->state != Thread::State::gone && !other->held.at_entry() &&
           Registers(other->tracee).raw().rip - site < kLongestPatch;
  };
  return std::ranges::none_of(process.threads, is_there) && state.vdso.patch_counter(thread.tracee, site);
}

void FastPath::map_pages(Thread& thread, int descriptor) const {
  const auto run = [&](int number, const std::array<std::uint64_t, 6>& arguments) {
    return inject_call(thread.tracee, listener_, core_.tracee_waiter, number, arguments);
  };
  const auto map = [&](std::uint64_t start, std::uint64_t end, unsigned use) {
    const bool is_shared = start >= kSyscallPage;
    const unsigned kind = is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    return run(SYS_mmap, {start, end - start, PROT_READ | use, kind | MAP_FIXED_NOREPLACE,
                          static_cast<unsigned>(descriptor), is_shared ? start - kSyscallPage : 0}) == start;
  };
  const bool is_mapped = map(kTrampolinePage, kSyscallPage, PROT_EXEC) &&
                         map(kSyscallPage, kSharedMemory, PROT_EXEC) &&
                         map(kSharedMemory, kEndOfSharedMemory, PROT_WRITE);
  run(SYS_close, {static_cast<unsigned>(descriptor)});
  if (!is_mapped) return;
  thread.process->fast.vdso.note_mapped(thread.tracee.tid());
  thread.process->fast.pages = Pages::mapped;
}

void FastPath::open(Thread& thread, Duration cpu_time) {
  Process& process = *thread.process;
  const bool is_same = std::exchange(last_runner_, thread.guest_tid) == thread.guest_tid;
  turns_in_a_row_ = is_same ? std::min(turns_in_a_row_ + 1, kTurnsAloneForPipes) : 0;
  if (!may_use_page(process)) return;
  Grants& grants = process.descriptors.grants;
  if (process.threads.size() > 1) grants = {};
  if (!is_same || host_.model.running() > 0) grants.pipe_reads = grants.pipe_writes = 0;
  Page& page = *page_;
  page.grants = grants;
  page.reading_cost = (core_.overheads.fast_reading - host_.worker.settings.call_costs.clock).count();
  page.readings = 0;
  page.cpu_at_start = cpu_time.count();

  const double rate = host_.facts().speed * host_.model.rate_of_free_core(thread.claim());
  constexpr double kLeastRate = 1e-6;
  if (rate < kLeastRate || !host_.clocks.is_steady()) return;
  const int allowance = thread.busy_wait.polls.readings_between_calls();
  ++page.generation;
  page.deadline = deadline_for(host_, process).time_since_epoch().count();
  page.most_readings = host_.model.running() > 0 ? std::min(allowance, kReadingsAmongOthers) : allowance;
  page.slowness = static_cast<std::int64_t>(0x1p32 / rate);
  page.rate = static_cast<std::int64_t>(0x1p32 * rate) + 1;
  show_clocks();
}

void FastPath::open_fixed(Thread& thread, bool may_read_clock) {
  const Process& process = *thread.process;
  if (may_use_page(process) && may_read_clock && host_.worker.settings.allows_fast_path &&
      fixed_clock_.open(thread, next_timer_of(host_, process)))
    show_clocks();
}

void FastPath::open_ring(const Thread& thread, const Outcome& outcome, bool is_traced) {
  const Process& process = *thread.process;
  if (!may_use_page(process) || !ring_.open(thread, outcome, is_traced)) return;
  // Its process's other threads must never find the clock behind what it has read.
  if (page_->is_fixed && process.threads.size() == 1 && FixedClock::keeps_pace(host_, thread)) {
    page_->ring.clock_deadline = next_timer_of(host_, process).time_since_epoch().count();
    show_clocks();
  }
}

// A thread that another one cancels must not be in a trampoline either, as that cannot be unwound.
bool FastPath::is_in_call(const Thread& thread) const {
  const Process& process = *thread.process;
  const bool guards_transfers = ring_.is_open() || (process.threads.size() > 1 && may_use_page(process));
  const bool guards_clock = page_->is_fixed && (page_->deadline != 0 || ring_.is_open());
  if (!guards_transfers && !guards_clock) return false;
  const std::uint64_t position = Registers(thread.tracee).raw().rip;
  return (guards_transfers && process.fast.vdso.is_in_transfer(position)) ||
         (guards_clock && process.fast.vdso.holds(position));
}

bool FastPath::fail_copy(Thread& thread) {
  Registers registers(thread.tracee);
  if (thread.process->fast.pages != Pages::mapped || registers.raw().rip != kCopyInstruction) return false;
  registers.jump_to(kCopyFailure);
  registers.store();
  return true;
}

void FastPath::show_clocks() {
  Page& page = *page_;
  page.start = page.latest = host_.now().time_since_epoch().count();
  page.date = host_.clocks.date(Instant{}).count();
  page.uptime = host_.clocks.uptime(Instant{}).count();
  page.cycles = static_cast<std::int64_t>(Clocks::cycles(Instant{}));
  page.cycles_per_nanosecond = Clocks::kCyclesPerNanosecond;
}

void FastPath::begin_timings(const std::vector<std::int64_t>* replayed) {
  Timings& timings = page_->timings;
  timings.use = replayed ? Timings::Use::replay : Timings::Use::record;
  timings.limit = std::min(timings.values.size(), replayed ? replayed->size() : SIZE_MAX);
  if (replayed) std::copy_n(replayed->begin(), timings.limit, timings.values.begin());
}

std::vector<std::int64_t> FastPath::take_timings() {
  Timings& timings = page_->timings;
  timings.use = Timings::Use::none;
  const std::size_t count = std::min<std::size_t>(std::exchange(timings.count, 0), timings.values.size());
  return {timings.values.begin(), timings.values.begin() + count};
}

void FastPath::discount(Duration overhead) { page_->cpu_at_start += overhead.count(); }

Duration FastPath::close(Thread& thread) {
  Page& page = *page_;
  if (page.is_fixed) fixed_clock_.close(thread);
  page.grants = {};
  ++page.generation;
  if (std::exchange(page.deadline, 0) == 0 || (page.readings == 0 && page.latest <= page.start)) return {};
  thread.not_before = Instant(Duration(page.latest));
  return page.readings * Duration(page.reading_cost);
}

}  // namespace vgrid::fast
