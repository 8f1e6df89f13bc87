#include "virtualizer/host/setup/results_finder.h"

#include <algorithm>

namespace vgrid::setup {
namespace {

namespace fs = std::filesystem;

class ResultsFinder {
 public:
  explicit ResultsFinder(fs::path current) : current_(std::move(current)) {}
  std::vector<fs::path> found;

  /// Returns whether `folder` holds results and nothing else.
  bool search(const fs::path& folder, int depth) {
    std::error_code ignored;
    std::vector<fs::path> results;
    bool has_more = false;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      const fs::path& path = entry.path();
      const bool leads_to_current = current_.string().starts_with(path.string() + "/");
      const bool searched = (path == current_ || leads_to_current || --budget_ > 0) &&
                            entry.is_directory(ignored) && !entry.is_symlink(ignored);
      const bool is_undecided = searched && may_become_results(path);
      if (searched && (is_results(path) || ((depth > 0 || leads_to_current) && search(path, depth - 1)))) {
        results.push_back(path);
      } else if (!is_undecided) {
        has_more = true;
      }
    }
    if (has_more || depth == kDepth) found.insert(found.end(), results.begin(), results.end());
    return !has_more && !results.empty();
  }

  static constexpr int kDepth = 2;

 private:
  static bool is_results(const fs::path& folder) {
    std::error_code ignored;
    const auto has = [&](const char* name) { return fs::exists(folder / name, ignored); };
    return (has("resolved.yaml") && has("logs")) || (has("sweep.json") && has("runs"));
  }

  /// Another vgrid that starts at this moment has made its folder, but not yet all that tells what it is.
  static bool may_become_results(const fs::path& folder) {
    std::error_code ignored;
    return std::ranges::all_of(fs::directory_iterator(folder, ignored), [&](const auto& entry) {
      return entry.path().filename() == "logs" && fs::is_empty(entry, ignored);
    });
  }

  fs::path current_;
  /// The input may be a folder as large as a home.
  int budget_ = 5000;
};

}  // namespace

std::vector<fs::path> find_results(const fs::path& input, const fs::path& current) {
  ResultsFinder finder(current);
  finder.search(input, ResultsFinder::kDepth);
  return finder.found;
}

}  // namespace vgrid::setup
