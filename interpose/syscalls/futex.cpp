// Futexes. No other thread runs while a handler does, so reading and then writing a word is atomic.
#include <linux/futex.h>

#include "interpose/sched/futexes.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

using Word = GuestPtr<std::uint32_t>;

Futexes::Key key(const Call& call, std::size_t index) {
  return Futexes::key_of(call.thread(), call.pointer<std::uint32_t>(index),
                         call.integer(1) & FUTEX_PRIVATE_FLAG);
}

Futexes::Waiter& waiter_of(Call& call, Futexes& futexes) {
  return call.state<Futexes::Waiter>(futexes, call.thread());
}

void end_at_reading(Call& call, bool realtime) {
  const auto reading = read_timeout(call, 3);
  call.end_at(realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, reading.value_or(Duration::max()));
}

Outcome keep_waiting(Call& call, Restart restart) {
  if (call.expired()) return Outcome::fail(ETIMEDOUT);
  if (!call.signalled()) return Outcome::wait({});
  call.drop_state();
  return Outcome::interrupt(restart);
}

Outcome wait(Call& call, Futexes& futexes, std::uint32_t bits) {
  if (bits == 0) return Outcome::fail(EINVAL);
  Futexes::Waiter& waiter = waiter_of(call, futexes);
  if (waiter.woken()) return Outcome::answer(0);
  if (!waiter.queued()) {
    const Futexes::Key place = key(call, 0);
    const auto expected = static_cast<std::uint32_t>(call.word(2));
    if (call.read<std::uint32_t>(0) != expected) return Outcome::fail(EAGAIN);
    waiter.join(place, call.pointer<std::uint32_t>(0), expected, bits);
  }
  return keep_waiting(call, call.word(3) ? Restart::unless_handled : Restart::if_handler_asks);
}

// Linux wakes one waiter before it looks at the count.
Outcome wake(Call& call, Futexes& futexes, std::uint32_t bits) {
  if (bits == 0) return Outcome::fail(EINVAL);
  return Outcome::answer(futexes.wake(key(call, 0), std::max(call.integer(2), 1), bits));
}

Outcome requeue(Call& call, Futexes& futexes, bool compare) {
  if (call.integer(2) < 0 || call.integer(3) < 0) return Outcome::fail(EINVAL);
  const Futexes::Key from = key(call, 0);
  const Futexes::Key to = key(call, 4);
  if (compare && call.read<std::uint32_t>(0) != static_cast<std::uint32_t>(call.word(5)))
    return Outcome::fail(EAGAIN);
  const int woken = futexes.wake(from, call.integer(2));
  return Outcome::answer(woken + futexes.requeue(from, to, call.integer(3)));
}

Outcome wake_with_operation(Call& call, Futexes& futexes) {
  const Futexes::Key first = key(call, 0);
  const Futexes::Key second = key(call, 4);
  const int code = call.integer(5);
  const auto twelve_bits = [](int bits) { return static_cast<int>(static_cast<unsigned>(bits) << 20) >> 20; };
  const int operand = code & (FUTEX_OP_OPARG_SHIFT << 28) ? 1 << (code >> 12 & 31) : twelve_bits(code >> 12);
  const int limit = twelve_bits(code);
  const int old = call.read<int>(4);
  const auto sum = static_cast<int>(static_cast<unsigned>(old) + static_cast<unsigned>(operand));
  // In the order of the FUTEX_OP_ and FUTEX_OP_CMP_ constants.
  const std::array results{operand, sum, old | operand, old & ~operand, old ^ operand};
  const std::array verdicts{old == limit, old != limit, old<limit, old <= limit, old> limit, old >= limit};
  const std::size_t operation = code >> 28 & 7;
  const std::size_t comparison = code >> 24 & 15;
  if (operation >= results.size() || comparison >= verdicts.size()) return Outcome::fail(ENOSYS);
  call.memory().write(call.pointer<int>(4), results[operation]);
  const int woken = futexes.wake(first, std::max(call.integer(2), 1));
  return Outcome::answer(woken +
                         (verdicts[comparison] ? futexes.wake(second, std::max(call.integer(3), 1)) : 0));
}

Outcome lock(Call& call, ProcessTable& processes, Futexes& futexes, bool may_wait) {
  const Word word = call.pointer<std::uint32_t>(0);
  const Futexes::Key place = key(call, 0);
  const std::uint32_t value = call.memory().read(word);
  const auto self = static_cast<std::uint32_t>(call.thread().guest_tid);
  if ((value & FUTEX_TID_MASK) == self) return Outcome::fail(EDEADLK);
  if ((value & FUTEX_TID_MASK) == 0) {
    call.drop_state();
    call.memory().write(word,
                        self | (value & FUTEX_OWNER_DIED) | (futexes.has_waiters(place) ? FUTEX_WAITERS : 0));
    return Outcome::answer(0);
  }
  if (!call.process().is_nested && !processes.find_thread(static_cast<pid_t>(value & FUTEX_TID_MASK)))
    return Outcome::fail(ESRCH);
  if (!may_wait) return Outcome::fail(EAGAIN);
  call.memory().write(word, value | FUTEX_WAITERS);
  if (!waiter_of(call, futexes).queued())
    waiter_of(call, futexes).join(place, word, value | FUTEX_WAITERS, ~0U);
  return keep_waiting(call, Restart::always);
}

Outcome unlock(Call& call, Futexes& futexes) {
  if ((call.read<std::uint32_t>(0) & FUTEX_TID_MASK) != static_cast<std::uint32_t>(call.thread().guest_tid)) {
    return Outcome::fail(EPERM);
  }
  call.memory().write(call.pointer<std::uint32_t>(0), 0);
  futexes.wake(key(call, 0), 1);
  return Outcome::answer(0);
}

}  // namespace

Outcome futex(Call& call, ProcessTable& processes, Futexes& futexes) {
  const int operation = call.integer(1) & FUTEX_CMD_MASK;
  const bool realtime = call.integer(1) & FUTEX_CLOCK_REALTIME;
  if (realtime && operation != FUTEX_WAIT_BITSET && operation != FUTEX_LOCK_PI2) return Outcome::fail(ENOSYS);
  switch (operation) {
    case FUTEX_WAIT:
      call.end_after(read_timeout(call, 3));
      return wait(call, futexes, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
      end_at_reading(call, realtime);
      return wait(call, futexes, call.integer(5));
    case FUTEX_WAKE:
      return wake(call, futexes, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
      return wake(call, futexes, call.integer(5));
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
      return requeue(call, futexes, operation == FUTEX_CMP_REQUEUE);
    case FUTEX_WAKE_OP:
      return wake_with_operation(call, futexes);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
      end_at_reading(call, realtime || operation == FUTEX_LOCK_PI);
      return lock(call, processes, futexes, true);
    case FUTEX_TRYLOCK_PI:
      return lock(call, processes, futexes, false);
    case FUTEX_UNLOCK_PI:
      return unlock(call, futexes);
    default:
      return Outcome::fail(ENOSYS);
  }
}

}  // namespace vgrid::calls
