#include "grid/read/file_conflicts.h"

#include <fmt/format.h>

namespace vgrid {
namespace {

/// Whether `outer` is `inner`, or uses it. Each fragment comes before those that it uses.
bool encloses(const std::vector<Fragment>& fragments, std::size_t outer, std::size_t inner) {
  while (inner > outer) inner = fragments[inner].parent;
  return inner == outer;
}

}  // namespace

void check_file_conflicts(const std::vector<Task>& tasks, const std::vector<TaskSource>& sources,
                          const std::vector<Fragment>& fragments, const Grid& grid) {
  struct Writer {
    std::size_t task;
    const std::string* text;
  };
  std::map<std::filesystem::path, std::vector<Writer>> by_path;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (sources[task].fragment == 0) continue;
    for (const auto& [path, text] : tasks[task].files)
      by_path[(std::filesystem::path("/grid/work") / path).lexically_normal()].push_back({task, &text});
  }
  for (const auto& [path, writers] : by_path) {
    const std::string& first = *writers[0].text;
    if (std::ranges::all_of(writers, [&](const Writer& one) { return *one.text == first; })) continue;
    std::map<HostId, std::vector<Writer>> by_host;
    for (const Writer& writer : writers) {
      const std::size_t own = sources[writer.task].fragment;
      for (const HostId host : tasks[writer.task].hosts) {
        for (const Writer& earlier : by_host[host]) {
          const std::size_t other = sources[earlier.task].fragment;
          if (encloses(fragments, std::min(own, other), std::max(own, other)) ||
              *earlier.text == *writer.text)
            continue;
          fragments[own].use->fail(fmt::format(
              "{} and {} would write different texts to {} on {}; give the two components different hosts",
              tasks[earlier.task].title(), tasks[writer.task].title(), path.string(), grid.name_of(host)));
        }
        by_host[host].push_back(writer);
      }
    }
  }
}

}  // namespace vgrid
