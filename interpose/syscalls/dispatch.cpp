// What the table of system calls drives: the filter, dispatch, traces and the support page.
#include <fmt/format.h>
#include <seccomp.h>

#include <cstring>

#include "core/errors.h"
#include "core/ids.h"
#include "interpose/net/option_table.h"
#include "interpose/syscalls/table.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

int number_of(const CallSpec& spec) {
  const int number = seccomp_syscall_resolve_name(spec.name);
  if (number < 0) throw MachineError(fmt::format("libseccomp does not know the call {}", spec.name));
  return number;
}

bool is_needed(CallSpec::Scope scope, const FilterNeeds& needs) {
  using Scope = CallSpec::Scope;
  return scope == Scope::always || (scope == Scope::without_root && needs.without_root) ||
         (scope == Scope::with_memory_limit && needs.memory_limit) ||
         (scope == Scope::with_disk && needs.disk) || (scope == Scope::with_fixed_cpu && needs.fixed_cpu);
}

std::string argument_text(const Call& call, std::size_t index, char kind) {
  try {
    if (kind == 'i') return std::to_string(call.integer(index));
    if (kind == 'u') return std::to_string(call.word(index));
    if (kind == 's') return fmt::format("{:?}", call.memory().read_path(call.pointer<char>(index)));
    if (kind == 't') return fmt::format("{:.9g} s", to_seconds(to_duration(call.read<timespec>(index))));
  } catch (const CallError&) {
    // What cannot be read is shown as its address.
  }
  return call.word(index) == 0 ? "0" : fmt::format("{:#x}", call.word(index));
}

std::string result_text(const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::pass || outcome.kind == Outcome::Kind::exit_thread)
    return "(run by the kernel)";
  if (was_interrupted(outcome.value)) return "interrupted by a signal";
  if (outcome.value >= 0) return fmt::format("= {}", outcome.value);
  const char* name = strerrorname_np(static_cast<int>(-outcome.value));
  return fmt::format("= -1 {}", name ? name : "?");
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
    if (!is_needed(spec.scope, needs)) continue;
    if (spec.only_if.empty()) traps.push_back({number_of(spec)});
    for (const Trap::Condition& condition : spec.only_if) traps.push_back({number_of(spec), condition});
  }
  return traps;
}

Outcome dispatch(Call& call, const HostParts& parts) {
  return ask_handler([&](Call& asked) { return find_call(asked.number())->handler(asked, parts); }, call);
}

std::string trace_text(const Call& call, const Outcome& outcome) {
  const CallSpec& spec = *find_call(call.number());
  std::vector<std::string> arguments;
  for (std::size_t i = 0; spec.arguments[i]; ++i)
    arguments.push_back(argument_text(call, i, spec.arguments[i]));
  return fmt::format("{}({}) {}", spec.name, fmt::join(arguments, ", "), result_text(outcome));
}

std::string support_page() {
  constexpr std::array kSupport{"answered", "supervised", "absent"};
  constexpr std::array kScope{"", "Only in an ordinary user's run.", "Only on a host with `memory`.",
                              "Only on a host with `disk`.", "Only under `cpu: fixed`."};
  std::string page =
      "# System calls\n\n"
      "These are the calls that vgrid intercepts. All others run natively. Calls newer than Linux 6.1 fail "
      "with\n"
      "`ENOSYS`. `vgrid doctor --calls` prints this page.\n\n"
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
