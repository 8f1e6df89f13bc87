#include "report/waiters.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/text.h"
#include "report/terminal_text.h"

namespace vgrid {
namespace {

std::string others_text(const WaiterGroup& group) {
  constexpr std::size_t kMostHosts = 4;
  std::vector<std::string> hosts;
  for (const Waiter* waiter : std::span(group).subspan(1)) {
    if (hosts.size() <= kMostHosts && std::ranges::count(hosts, waiter->host) == 0)
      hosts.push_back(waiter->host);
  }
  if (hosts.size() > kMostHosts) hosts.back() = "...";
  return fmt::format("    and {} with the same stack, on {}\n", counted(group.size() - 1, "more thread"),
                     fmt::join(hosts, ", "));
}

std::string stack_text(const std::vector<std::string>& stack) {
  constexpr std::size_t kFramesAtEachEnd = 7;
  std::string text;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (i < kFramesAtEachEnd || i + kFramesAtEachEnd >= stack.size()) {
      text += fmt::format("      {}\n", printable(stack[i]));
    } else if (i == kFramesAtEachEnd) {
      text += "      ...\n";
    }
  }
  return text;
}

}  // namespace

std::vector<WaiterGroup> group_waiters(const std::vector<Waiter>& waiters) {
  std::vector<WaiterGroup> groups;
  std::map<std::tuple<int, std::string, std::vector<std::string>>, std::size_t> places;
  for (const Waiter& waiter : waiters) {
    const std::size_t place =
        waiter.stack.empty()
            ? groups.size()
            : places.try_emplace({waiter.remoteness, waiter.program, waiter.stack}, groups.size())
                  .first->second;
    (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(&waiter);
  }
  std::ranges::stable_sort(groups, {}, [](const WaiterGroup& group) { return group[0]->remoteness; });
  return groups;
}

std::vector<std::string> waiter_lines(const std::vector<Waiter>& waiters) {
  std::vector<std::string> lines(waiters.size());
  std::ranges::transform(waiters, lines.begin(), &Waiter::text);
  return lines;
}

std::string waiters_text(const std::vector<Waiter>& waiters) {
  constexpr std::size_t kMostGroups = 20;
  constexpr std::size_t kMostStacks = 6;
  const std::vector<WaiterGroup> groups = group_waiters(waiters);
  std::string text;
  std::size_t left = waiters.size();
  std::size_t stacks = 0;
  for (const WaiterGroup& group : std::span(groups).first(std::min(groups.size(), kMostGroups))) {
    text += fmt::format("  {}\n", printable(group[0]->text));
    if (!group[0]->stack.empty() && ++stacks <= kMostStacks) text += stack_text(group[0]->stack);
    if (group.size() > 1) text += others_text(group);
    left -= group.size();
  }
  return left == 0 ? text : text + fmt::format("  and {} more, listed in summary.json\n", left);
}

}  // namespace vgrid
