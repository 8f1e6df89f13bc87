// The one table of system calls. It drives the filter, dispatch, tracing and docs/system-calls.md.
// A call that is not in it runs natively, unseen.
#pragma once

#include <span>

#include "interpose/syscalls/host_parts.h"

namespace vgrid {

struct CallSpec {
  enum class Support {
    /// vgrid gives the result.
    answered,
    /// The kernel does the work; vgrid does the waiting, or corrects the result.
    supervised,
    /// Fails as on a kernel without it.
    absent,
  };
  /// Where the call is intercepted.
  enum class Scope {
    always,
    without_root,
    with_memory_limit,
    with_disk,
    when_repeating,
    with_memory_limit_or_disk,
    when_repeating_or_with_disk
  };

  const char* name;
  /// A letter for each argument, for traces: i int, u size, x bits or address, m mode, s path, t timespec, w
  /// a list of words, and p of pollfds. What the call reads is b buffer, v iovecs, h msghdr and a socket
  /// address, and what it fills in is B, V, I and A. flag_names.cpp has the letters for constants.
  const char* arguments;
  Handler handler;
  Support support;
  const char* caveat = "";
  Scope scope = Scope::always;
  /// If there are any, the call is intercepted only where one of them holds.
  std::vector<Trap::Condition> only_if;
};

/// What decides which calls a host's filter must intercept.
struct FilterNeeds {
  bool without_root;
  bool memory_limit;
  /// A disk, or a shared file system.
  bool disk;
  bool must_repeat;
  auto operator<=>(const FilterNeeds&) const = default;
};

std::span<const CallSpec> call_table();
const CallSpec* find_call(int number);
std::vector<Trap> traps(const FilterNeeds& needs);

/// Those at the front that every use of the call must set.
std::size_t count_set_arguments(int number);

/// Asks the call's own handler.
Outcome dispatch(Call& call, const HostParts& parts);

/// The support page, in Markdown.
std::string support_page();

/// "read(3, 0x7ffd10, 512) = 12". Call it before the thread runs again.
std::string trace_text(const Call& call, const Outcome& outcome);

}  // namespace vgrid
