#include "grid/fabric.h"

#include <fmt/format.h>

#include <span>

#include "core/errors.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

/// Of switches.
std::size_t product(std::span<const std::size_t> factors, std::size_t first = 1) {
  for (const std::size_t factor : factors) {
    if ((first *= factor) > limits::kSitesAndRouters)
      throw InputError(fmt::format("past the limit of {} switches", limits::kSitesAndRouters));
  }
  return first;
}

void join(FabricPlan& plan, std::size_t a, std::size_t b, std::size_t count, bool is_global = false) {
  if (plan.cables.size() + count > limits::kFabricLinks)
    throw InputError(fmt::format("past the limit of {} links in fabrics", limits::kFabricLinks));
  for (std::size_t copy = 0; copy < count; ++copy) plan.cables.push_back({a, b, copy, is_global});
}

// An extended generalised fat-tree (Öhring and others, 1995). A level's switches are numbered by their
// subtree, and within that by the choices that lead up to them.
FabricPlan plan_fat_tree(const FabricSpec& tree) {
  FabricPlan plan;
  const std::span down = tree.sizes;
  const std::span up = tree.up;
  std::size_t first_above = 0;
  for (std::size_t level = down.size() + 1; level-- > 0;) {
    const std::size_t width = product(up.first(level));
    const std::size_t count = product(down.subspan(level), width);
    const std::size_t first = plan.switches.size();
    for (std::size_t i = 0; i < count; ++i) {
      plan.switches.push_back(fmt::format("sw{}-{}", level + 1, i + 1));
      if (level == 0) plan.leaves.push_back(first + i);
      for (std::size_t choice = 0; level < up.size() && choice < up[level]; ++choice) {
        const std::size_t parent = (i / width / down[level] * width + i % width) * up[level] + choice;
        join(plan, first + i, first_above + parent, tree.parallel[level]);
      }
    }
    first_above = first;
  }
  return plan;
}

/// The first coordinate changes fastest.
void add_grid_of_switches(FabricPlan& plan, std::span<const std::size_t> sizes, const std::string& prefix) {
  for (std::size_t i = 0; i < product(sizes); ++i) {
    std::vector<std::size_t> coordinates;
    for (std::size_t rest = i; const std::size_t size : sizes) {
      coordinates.push_back(rest % size + 1);
      rest /= size;
    }
    plan.leaves.push_back(plan.switches.size());
    plan.switches.push_back(fmt::format("{}{}", prefix, fmt::join(coordinates, "-")));
  }
}

// In a ring of two, the way round is a second link between the same switches.
FabricPlan plan_torus(const FabricSpec& torus) {
  FabricPlan plan;
  add_grid_of_switches(plan, torus.sizes, "sw");
  for (std::size_t i = 0; i < plan.switches.size(); ++i) {
    for (std::size_t axis = 0, stride = 1; axis < torus.sizes.size(); stride *= torus.sizes[axis++]) {
      const std::size_t size = torus.sizes[axis];
      const std::size_t place = i / stride % size;
      if (size > 1) join(plan, i, i - place * stride + (place + 1) % size * stride, torus.parallel[axis]);
    }
  }
  return plan;
}

// Each two groups are joined, and a group's switches take those links in turn.
FabricPlan plan_dragonfly(const FabricSpec& fly) {
  FabricPlan plan;
  const std::size_t in_group = product(fly.sizes, fly.groups) / fly.groups;
  for (std::size_t group = 0; group < fly.groups; ++group)
    add_grid_of_switches(plan, fly.sizes, fmt::format("sw{}-", group + 1));
  for (std::size_t i = 0; i < plan.switches.size(); ++i) {
    for (std::size_t axis = 0, stride = 1; axis < fly.sizes.size(); stride *= fly.sizes[axis++]) {
      for (std::size_t step = 1; i / stride % fly.sizes[axis] + step < fly.sizes[axis]; ++step)
        join(plan, i, i + step * stride, fly.parallel[axis]);
    }
  }
  for (std::size_t one = 0; one < fly.groups; ++one) {
    for (std::size_t other = one + 1; other < fly.groups; ++other)
      join(plan, one * in_group + (other - 1) % in_group, other * in_group + one % in_group,
           fly.parallel.back(), true);
  }
  return plan;
}

}  // namespace

FabricPlan plan_of(const FabricSpec& fabric) {
  if (fabric.kind == FabricSpec::Kind::fat_tree) return plan_fat_tree(fabric);
  return fabric.kind == FabricSpec::Kind::torus ? plan_torus(fabric) : plan_dragonfly(fabric);
}

}  // namespace vgrid
