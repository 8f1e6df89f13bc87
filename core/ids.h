// Indexes into an experiment's tables, kept apart by type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace vgrid {

enum class HostId : std::uint32_t {};
enum class SiteId : std::uint32_t {};
enum class LinkId : std::uint32_t {};
/// One instance of a job or service, numbered in the order of the experiment file.
enum class InstanceId : std::uint32_t {};
/// A point of the network: a host, a site's switch or a router.
enum class NodeId : std::uint32_t {};

template <class Id>
requires std::is_enum_v<Id>
constexpr std::size_t index(Id id) { return static_cast<std::size_t>(id); }

/// The id that the next row of `table` will have.
template <class Id, class Table>
constexpr Id next_id(const Table& table) {
  return static_cast<Id>(table.size());
}

}  // namespace vgrid
