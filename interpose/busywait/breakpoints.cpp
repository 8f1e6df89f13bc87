#include "interpose/busywait/breakpoints.h"

#include <algorithm>
#include <cstring>

namespace vgrid::busywait {
namespace {

constexpr std::uint8_t kInt3 = 0xcc;

}  // namespace

bool Breakpoints::has_exactly(std::uint64_t address) const {
  return is_patched(address) || std::ranges::count(in_registers_, address) > 0;
}

bool Breakpoints::add(const GuestMemory& memory, const Mappings& mappings, std::uint64_t address) {
  const Mapping* code = mappings.find(address);
  if (!code || !code->is_executable) return false;
  maybe_[address % maybe_.size()] = true;
  if (code->inode == 0 || code->is_writable || code->is_shared) {
    if (!has_exactly(address) && in_registers_.size() < kMostInRegisters) in_registers_.push_back(address);
    return has_exactly(address);
  }
  const std::uint64_t aligned = address - address % 8;
  std::array<std::uint8_t, 8> word{};
  if (memory.read_some({aligned}, {reinterpret_cast<char*>(word.data()), word.size()}) == 0) return false;
  if (word[address % 8] == kInt3) return is_patched(address);
  patches_.erase(address);
  hide(aligned, word);
  if (!memory.patch({address}, bytes_of(kInt3))) return false;
  std::memcpy(&patches_[address], word.data(), word.size());
  return true;
}

void Breakpoints::remove(const GuestMemory& memory, std::uint64_t address) {
  std::erase(in_registers_, address);
  const auto patch = patches_.extract(address);
  std::uint8_t present = 0;
  memory.read_some({address}, {reinterpret_cast<char*>(&present), 1});
  if (patch && present == kInt3) memory.patch({address}, bytes_of(patch.mapped()).substr(address % 8, 1));
}

void Breakpoints::hide(std::uint64_t address, std::span<std::uint8_t> bytes) const {
  for (auto patch = patches_.lower_bound(address);
       patch != patches_.end() && patch->first - address < bytes.size(); ++patch) {
    const auto word = bytes.subspan((patch->first - address) / 8 * 8, 8);
    const std::string_view original = bytes_of(patch->second);
    const auto is_same = [](std::uint8_t present, std::uint8_t own) {
      return present == own || present == kInt3;
    };
    if (std::ranges::equal(word, original, is_same)) word[patch->first % 8] = original[patch->first % 8];
  }
}

}  // namespace vgrid::busywait
