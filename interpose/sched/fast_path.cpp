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

/// Mapping the two pages into a process costs about as much as this many calls.
constexpr int kChancesToMapPages = 32;
constexpr int kTurnsAloneForPipes = 8;
/// While another thread runs, it may be writing to memory that this one polls.
constexpr int kReadingsAmongOthers = 8;

/// Its timers' signals must not come late.
Instant next_timer_of(const HostContext& host, const Process& process) {
  const ProcessTimers& timers = process.timers;
  return later(host.now(), std::max(std::min(timers.least_slack(false), timers.least_slack(true)), 0ns));
}

/// Until when the thread may tell the time by itself. Its process's other threads must never find the clock
/// behind what it has read.
Instant deadline_for(const HostContext& host, const Process& process) {
  const Instant due = next_timer_of(host, process);
  if (process.threads.size() == 1) return due;
  return host.worker.settings.has_peers ? host.now() : std::min(due, host.worker.events.next_time());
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
  const bool sends = call.number() == SYS_sendto;
  if (!writes && !sends && call.number() != SYS_read && call.number() != SYS_pread64) return nullptr;
  // Under `cpu: fixed`, a memory limit can end a turn between any two instructions.
  if (is_fixed() && host_.facts().memory) return nullptr;
  // Another thread could close the descriptor, or cancel this one where it cannot be unwound.
  if (call.word(0) >= 64 || call.process().threads.size() > 1) return nullptr;
  const GuestFile& file = call.file(call.integer(0));
  if ((writes || sends) && file.stand_in && file.stand_in->is_stream_socket()) return &Grants::socket_writes;
  if (sends || is_fixed()) return nullptr;
  if (file.is_device() && file.status().st_rdev == makedev(1, 3))
    return writes ? &Grants::plain_writes : &Grants::plain_reads;
  if (file.is_pipe() && has_pipe_to_itself(call, file))
    return writes ? &Grants::pipe_writes : &Grants::pipe_reads;
  const bool is_free =
      S_ISREG(file.status().st_mode) && file.status().st_dev != host_.proc_device && !host_.facts().has_disk;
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
  if (grant && state.pages == Pages::mapped) {
    state.vdso.patch(call.thread().tracee, call.request());
    process.descriptors.grants.*grant |= 1ULL << call.word(0);
    if (const int number = call.integer(0); grant == &Grants::socket_writes)
      process.descriptors.sockets[number] = call.file(number).stand_in;
  }
  if (state.pages == Pages::mapped || (!reads_clock && !grant) || ++state.chances < kChancesToMapPages ||
      process.stopping || call.thread().maybe_signalled)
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
  const auto map = [&](std::uint64_t offset, unsigned use) {
    return run(SYS_mmap, {kSyscallPage + offset, kPageSize, PROT_READ | use, MAP_SHARED | MAP_FIXED_NOREPLACE,
                          static_cast<unsigned>(descriptor), offset}) == kSyscallPage + offset;
  };
  const bool is_mapped = map(0, PROT_EXEC) && map(kPageSize, PROT_WRITE);
  run(SYS_close, {static_cast<unsigned>(descriptor)});
  if (!is_mapped) return;
  thread.process->fast.vdso.note_mapped(thread.tracee.tid());
  thread.process->fast.pages = Pages::mapped;
}

void FastPath::open(Thread& thread, Duration cpu_time) {
  Process& process = *thread.process;
  const bool is_same = std::exchange(last_runner_, thread.guest_tid) == thread.guest_tid;
  turns_in_a_row_ = is_same ? std::min(turns_in_a_row_ + 1, kTurnsAloneForPipes) : 0;
  if (process.fast.pages != Pages::mapped || process.has_own_filter || process.cpu_clock_sum) return;
  Grants& grants = process.descriptors.grants;
  if (!is_same || host_.model.running() > 0) grants.pipe_reads = grants.pipe_writes = 0;
  show_grants(process);
  Page& page = *page_;
  page.reading_cost = (core_.overheads.fast_reading - host_.worker.settings.call_costs.clock).count();
  page.readings = 0;
  page.cpu_at_start = cpu_time.count();

  const double rate = host_.facts().speed * host_.model.rate_of_free_core(thread.claim());
  constexpr double kLeastRate = 1e-6;
  if (rate < kLeastRate) return;
  const int allowance = thread.busy_wait.polls.readings_between_calls();
  ++page.generation;
  page.deadline = deadline_for(host_, process).time_since_epoch().count();
  page.most_readings = host_.model.running() > 0 ? std::min(allowance, kReadingsAmongOthers) : allowance;
  page.slowness = static_cast<std::int64_t>(0x1p32 / rate);
  show_clocks();
}

void FastPath::open_fixed(Thread& thread, bool may_read_clock) {
  Process& process = *thread.process;
  if (process.fast.pages != Pages::mapped || process.has_own_filter) return;
  show_grants(process);
  if (may_read_clock && host_.worker.settings.allows_fast_path &&
      fixed_clock_.open(thread, next_timer_of(host_, process)))
    show_clocks();
}

void FastPath::show_grants(Process& process) {
  if (process.threads.size() > 1) process.descriptors = {};
  Grants& grants = process.descriptors.grants;
  for (const auto& [number, known] : process.descriptors.sockets) {
    if (const auto socket = known.lock(); !socket || !socket->takes_fast_writes())
      grants.socket_writes &= ~(1ULL << number);
  }
  page_->grants = grants;
}

bool FastPath::close_fixed_clock(Thread& thread) {
  if (page_->deadline != 0 && thread.process->fast.vdso.holds(Registers(thread.tracee).raw().rip))
    return false;
  fixed_clock_.close(thread);
  return true;
}

std::optional<Request> FastPath::granted_write(Request request) const {
  if (!page_->shows_writes || page_->cpu_at_write == 0 ||
      request.return_address != kShownCall + kCallAndReturn.size() - 1)
    return std::nullopt;
  request.number = static_cast<int>(page_->call);
  return request;
}

void FastPath::show_clocks() {
  Page& page = *page_;
  page.start = page.latest = host_.now().time_since_epoch().count();
  page.date = host_.clocks.date(Instant{}).count();
  page.uptime = host_.clocks.uptime(Instant{}).count();
  page.cycles = static_cast<std::int64_t>(Clocks::cycles(Instant{}));
  page.cycles_per_nanosecond = Clocks::kCyclesPerNanosecond;
}

void FastPath::discount(Duration overhead) { page_->cpu_at_start += overhead.count(); }

std::optional<EarlyWrite> FastPath::take_write(Process& process) {
  const Duration cpu_time(std::exchange(page_->cpu_at_write, 0));
  if (cpu_time == 0s) return std::nullopt;
  const auto known = process.descriptors.sockets.find(static_cast<int>(page_->socket));
  const auto socket = known == process.descriptors.sockets.end() ? nullptr : known->second.lock();
  if (!socket) return std::nullopt;
  return EarlyWrite{socket->hold_back(page_->written), cpu_time, page_->written};
}

Duration FastPath::close(Thread& thread) {
  if (is_fixed()) fixed_clock_.close(thread);
  Page& page = *page_;
  page.grants = {};
  ++page.generation;
  if (std::exchange(page.deadline, 0) == 0 || page.readings == 0) return {};
  thread.not_before = Instant(Duration(page.latest));
  return page.readings * Duration(page.reading_cost);
}

}  // namespace vgrid::fast
