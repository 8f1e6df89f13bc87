// Values as bytes, for other processes of the same version of vgrid.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <filesystem>
#include <sstream>

#include "core/ip_packet.h"
#include "core/units.h"

/// Lets a plain struct be packed. A list that leaves out a field does not compile.
#define VGRID_FIELDS(Type, ...)                                               \
  template <class Archive>                                                    \
  void serialize(Archive& archive, std::add_lvalue_reference_t<Type> whole) { \
    auto& [__VA_ARGS__] = whole;                                              \
    archive(__VA_ARGS__);                                                     \
  }

namespace cereal {

// A string would convert to a plain path, and then have two ways to be packed.
template <class Archive, std::same_as<std::filesystem::path> Path>
void save(Archive& archive, const Path& path) {
  archive(path.native());
}

template <class Archive>
void load(Archive& archive, std::filesystem::path& path) {
  std::string text;
  archive(text);
  path = text;
}

}  // namespace cereal

namespace vgrid {

template <class... Values>
std::string pack(const Values&... values) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(values...);
  return std::move(bytes).str();
}

template <class Value>
Value unpack(std::string text) {
  std::istringstream bytes(std::move(text));
  Value value{};
  cereal::BinaryInputArchive{bytes}(value);
  return value;
}

VGRID_FIELDS(Bytes, count)
VGRID_FIELDS(BitRate, per_second)
VGRID_FIELDS(Ipv4, bits)
VGRID_FIELDS(IpAddress, high, low)
VGRID_FIELDS(Subnet, address, prefix)
VGRID_FIELDS(Endpoint, address, port)
VGRID_FIELDS(FourTuple, local, remote)
VGRID_FIELDS(IpHeader, source, destination, protocol, time_to_live, type_of_service, dont_fragment,
             more_fragments, fragment_offset, identification)

template <class Archive>
void serialize(Archive& archive, IpPacket& packet) {
  archive(static_cast<IpHeader&>(packet), packet.payload);
}

}  // namespace vgrid
