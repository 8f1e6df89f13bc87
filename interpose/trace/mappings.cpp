#include "interpose/trace/mappings.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "core/fd.h"
#include "core/text.h"

namespace vgrid {

// A line starts as "7f00-7f10 r-xp 00026000 fe:01 1234".
Mappings::Mappings(pid_t tid) {
  const std::string text = read_file(fmt::format("/proc/{}/maps", tid)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    char* rest = nullptr;
    const auto next = [&rest](int base) { return std::strtoull(rest + 1, &rest, base); };
    Mapping mapping{std::strtoull(line.data(), &rest, 16), next(16), rest[2] == 'w', rest[3] == 'x',
                    rest[4] == 's'};
    rest += 5;
    mapping.offset = next(16);
    const auto major = next(16);
    mapping.device = makedev(major, next(16));
    mapping.inode = next(10);
    all_.push_back(mapping);
  }
}

const Mapping* Mappings::find(std::uint64_t address) const {
  const auto found = std::ranges::upper_bound(all_, address, {}, &Mapping::end);
  return found != all_.end() && found->start <= address ? &*found : nullptr;
}

std::optional<std::uint64_t> Mappings::translate(const Mappings& other, std::uint64_t address) const {
  const Mapping* theirs = other.find(address);
  if (!theirs || !theirs->is_shared) return std::nullopt;
  const std::uint64_t offset = theirs->offset + address - theirs->start;
  for (const Mapping& ours : all_) {
    if (ours.is_shared && ours.is_of_same_file(*theirs) && offset - ours.offset < ours.end - ours.start)
      return ours.start + offset - ours.offset;
  }
  return std::nullopt;
}

}  // namespace vgrid
