// What the table of system calls drives: the filter, dispatch and the support page.
#include <fmt/format.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/errors.h"
#include "core/ids.h"
#include "interpose/net/option_table.h"
#include "interpose/remote_calls/handlers.h"
#include "interpose/syscalls/disk_calls.h"
#include "interpose/syscalls/table.h"

namespace vgrid {
namespace {

int number_of(const CallSpec& spec) {
  const int number = seccomp_syscall_resolve_name(spec.name);
  if (number < 0) throw MachineError(fmt::format("libseccomp does not know the call {}", spec.name));
  return number;
}

bool is_needed(CallSpec::Scope scope, const FilterNeeds& needs) {
  using Scope = CallSpec::Scope;
  const bool is_either =
      scope == Scope::with_memory_limit_or_disk || scope == Scope::when_repeating_or_with_disk;
  return scope == Scope::always || (scope == Scope::without_root && needs.without_root) ||
         ((scope == Scope::with_memory_limit || scope == Scope::with_memory_limit_or_disk) &&
          needs.memory_limit) ||
         ((scope == Scope::when_repeating || scope == Scope::when_repeating_or_with_disk) &&
          needs.must_repeat) ||
         ((scope == Scope::with_disk || is_either) && needs.disk);
}

// A guest on any host may mount a FUSE file system, and a filter cannot be changed then.
bool is_needed_by_fuse(int number) {
  return nfs::remote_handler(number) && number != SYS_getxattr && number != SYS_lgetxattr;
}

Outcome ask_own_handler(Call& call, const HostParts& parts) {
  const CallSpec& spec = *find_call(call.number());
  const HostContext& host = call.host();
  if (spec.scope != CallSpec::Scope::always &&
      !is_needed(spec.scope, {host.worker.settings.keeps_ids, host.facts().memory.has_value(),
                              host.facts().has_storage(), host.worker.settings.must_repeat()}))
    return Outcome::pass();
  return ask_handler([&](Call& asked) { return spec.handler(asked, parts); }, call);
}

}  // namespace

const CallSpec* find_call(int number) {
  static const auto by_number = [] {
    std::array<const CallSpec*, 512> specs{};
    for (const CallSpec& spec : call_table()) specs.at(number_of(spec)) = &spec;
    return specs;
  }();
  return number >= 0 && number < std::ssize(by_number) ? by_number[number] : nullptr;
}

std::vector<Trap> traps(const FilterNeeds& needs) {
  std::vector<Trap> traps;
  for (const CallSpec& spec : call_table()) {
    if (!is_needed(spec.scope, needs) && !is_needed_by_fuse(number_of(spec))) continue;
    if (spec.only_if.empty()) traps.push_back({number_of(spec)});
    for (const Trap::Condition& condition : spec.only_if) traps.push_back({number_of(spec), condition});
  }
  if (needs.disk) traps.push_back({SYS_mmap, Trap::Condition{3, 0, MAP_ANONYMOUS}});
  return traps;
}

std::size_t count_set_arguments(int number) {
  constexpr std::size_t kMostChecked = 3;
  const CallSpec* spec = find_call(number);
  const std::string_view kinds = spec ? spec->arguments : "";
  // The third argument of these depends on the second.
  const bool varies =
      number == SYS_fcntl || number == SYS_ioctl || number == SYS_open || number == SYS_semctl;
  return number == SYS_prctl ? 1 : std::min(kinds.size(), varies ? 2 : kMostChecked);
}

Outcome dispatch(Call& call, const HostParts& parts) {
  if (DiskFiles* files = std::get<HostFiles&>(parts).on_disk.get(); files && call.number() == SYS_exit_group)
    find_mapped_writes(call.thread(), *files);
  nfs::Mounts& mounts = std::get<nfs::Mounts&>(parts);
  const nfs::RemoteHandler first = mounts.empty() ? nullptr : nfs::remote_handler(call.number());
  if (!first) return ask_own_handler(call, parts);
  if (!call.remote) call.remote = std::make_shared<nfs::RemoteCall>(call, mounts);
  auto& remote = *static_cast<nfs::RemoteCall*>(call.remote.get());
  return ask_handler(
      [&](Call&) {
        return remote.run([&] { return first(remote); }, [&] { return ask_own_handler(call, parts); });
      },
      call);
}

std::string support_page() {
  constexpr std::array kSupport{"answered", "supervised", "absent"};
  constexpr std::array kScope{"",
                              "Only in an ordinary user's run.",
                              "Only on a host with `memory`.",
                              "Only on a host with storage.",
                              "Only under `cpu: fixed`, and in a recorded run.",
                              "Only on a host with `memory` or storage.",
                              "Only under `cpu: fixed`, in a recorded run, and on a host with storage."};
  std::string page =
      "# System calls\n\n"
      "These are the calls that vgrid intercepts. All others run natively. Calls newer than Linux 6.1 fail "
      "with\n"
      "`ENOSYS`. `vgrid doctor --calls` prints this page.\n\n"
      "A host has storage if it has a disk or mounts one of the `filesystems`. Calls on files are "
      "intercepted on other\n"
      "hosts too, but only so that they reach a FUSE daemon.\n\n"
      "- **answered**: vgrid gives the result. On descriptors that are not vgrid's, the kernel does.\n"
      "- **supervised**: the kernel does the work, and vgrid does the waiting or corrects the result.\n"
      "- **absent**: the call fails as on a kernel without it.\n\n"
      "| Call | Support | Notes |\n|---|---|---|\n";
  for (const CallSpec& spec : call_table()) {
    const char* scope = kScope.at(index(spec.scope));
    page += fmt::format("| `{}` | {} | {}{}{} |\n", spec.name, kSupport.at(index(spec.support)), spec.caveat,
                        *spec.caveat && *scope ? " " : "", scope);
  }
  return page + "\n" + options_page();
}

}  // namespace vgrid
