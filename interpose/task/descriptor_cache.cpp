#include "interpose/task/descriptor_cache.h"

namespace vgrid {

std::shared_ptr<GuestFile> DescriptorCache::find(pid_t process, int number) const {
  const auto table = files_.find(process);
  if (table == files_.end()) return nullptr;
  const auto file = table->second.find(number);
  return file == table->second.end() ? nullptr : file->second;
}

// To evict one file for each new one would keep nothing for a poll of more files than fit. So a full cache
// stays as it is for some time, and then starts anew.
void DescriptorCache::offer(pid_t process, const std::shared_ptr<GuestFile>& file) {
  constexpr std::size_t kRefusalsPerPlace = 8;
  if (capacity_ == 0 || (!file->is_socket() && !file->is_pipe() && !file->is_anonymous())) return;
  if (size_ == capacity_ && ++refused_ >= kRefusalsPerPlace * capacity_) drop_unused();
  if (size_ < capacity_) size_ += files_[process].emplace(file->number(), file).second;
}

void DescriptorCache::drop(pid_t process, unsigned first, unsigned last) {
  const auto table = files_.find(process);
  if (table == files_.end()) return;
  const auto is_among_them = [&](const auto& entry) { return entry.first >= first && entry.first <= last; };
  size_ -= first == last ? table->second.erase(first) : std::erase_if(table->second, is_among_them);
  if (table->second.empty()) files_.erase(table);
}

void DescriptorCache::clear() {
  files_.clear();
  size_ = 0;
}

void DescriptorCache::drop_unused() {
  refused_ = 0;
  for (auto& [process, table] : files_)
    size_ -= std::erase_if(table, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace vgrid
