// vgrid's vDSO in one process, and the calls that have been patched to go through it.
//
// The worker writes it over the kernel's, as a debugger would. So static programs have it too, and a process
// that never becomes busy pays nothing more for it.
#pragma once

#include <vector>

#include "interpose/trace/registers.h"
#include "interpose/vdso/layout.h"

namespace vgrid::fast {

class Vdso {
 public:
  /// Returns false if the process's memory is closed to the worker.
  bool install(pid_t process, GuestPtr<char> place);
  bool is_installed() const { return static_cast<bool>(place_); }
  bool holds(std::uint64_t address) const { return address - place_.address < kPageSize; }
  /// Whether this is in a trampoline, or in the code that those lead to.
  bool is_in_transfer(std::uint64_t address) const {
    return (holds(address) && address - place_.address >= kFirstTrampoline) ||
           (address >= kTrampolinePage && address < kSharedMemory);
  }
  /// Tells it that the fast path's memory is mapped.
  void note_mapped(pid_t process) const;
  /// Leads the instruction that sets this call's number through the code for transfers, where that can be
  /// done. The `syscall` stays where it is, so a thread that waits in it can still be unwound.
  void patch(const Tracee& thread, const Request& call);
  /// The same for an `rdtsc`, together with the shift that compilers put after it. Returns whether it has.
  bool patch_counter(const Tracee& thread, std::uint64_t site);

 private:
  std::optional<std::uint64_t> take_trampoline(const Tracee& thread, std::uint64_t site, std::uint64_t page);

  GuestPtr<char> place_;
  /// The places that have been tried. The nth has the nth trampoline.
  std::vector<std::uint64_t> sites_;
};

}  // namespace vgrid::fast
