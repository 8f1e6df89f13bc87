#include "core/number_stream.h"

#include <zlib.h>

#include <array>

#include "core/errors.h"

namespace vgrid {
namespace {

constexpr unsigned kMore = 0x80;
constexpr int kBitsOfByte = 7;

}  // namespace

void append_number(std::string& bytes, std::int64_t number) {
  auto bits = static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; bits >= kMore; bits >>= kBitsOfByte) bytes += static_cast<char>(bits | kMore);
  bytes += static_cast<char>(bits);
}

void append_numbers(const std::filesystem::path& file, std::string_view bytes) {
  gzFile out = gzopen(file.c_str(), "abe1");
  const bool is_written = out && gzfwrite(bytes.data(), 1, bytes.size(), out) == bytes.size();
  if (!out || gzclose(out) != Z_OK || !is_written) throw_errno("write " + file.string());
}

NumberReader::NumberReader(const std::filesystem::path& file) {
  gzFile in = gzopen(file.c_str(), "rbe");
  if (!in) throw InputError("cannot read " + file.string());
  std::array<char, 65536> block;
  int size = 0;
  while ((size = gzread(in, block.data(), block.size())) > 0) bytes_.append(block.data(), size);
  const bool is_plain = gzdirect(in) != 0;
  if (gzclose(in) != Z_OK || size < 0 || is_plain) throw InputError(file.string() + " is damaged");
}

std::optional<std::int64_t> NumberReader::next() {
  std::uint64_t bits = 0;
  for (int shift = 0; place_ < bytes_.size() && shift < 64; shift += kBitsOfByte) {
    const auto byte = static_cast<unsigned char>(bytes_[place_++]);
    bits |= std::uint64_t{byte % kMore} << shift;
    if (byte < kMore) return static_cast<std::int64_t>(bits >> 1 ^ -(bits & 1));
  }
  return std::nullopt;
}

}  // namespace vgrid
