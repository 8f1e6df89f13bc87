#include "grid/import/simgrid/untangle.h"

#include <algorithm>
#include <set>
#include <span>

#include "grid/import/paths.h"

namespace vgrid::importer {
namespace {

/// The strands still to draw, and what is drawn before them.
struct Remainder {
  Drawing drawing;
  std::vector<Strand> strands;
};

/// Draws each link that all the strands of one end start with, and no other strand has. These stay shared
/// even among strands that are drawn apart.
Remainder without_private_links(Remainder rest, const std::vector<Platform::Link>& links) {
  std::map<std::size_t, std::size_t> uses;
  std::vector<std::vector<Strand*>> strands_at(rest.drawing.vertices);
  for (Strand& strand : rest.strands) {
    for (const std::size_t link : strand.links) ++uses[link];
    for (const std::size_t end : {strand.a, strand.b}) strands_at[end].push_back(&strand);
  }
  for (std::size_t end = 0; end < strands_at.size(); ++end) {
    const std::vector<Strand*>& own = strands_at[end];
    for (Strand* strand : own) {
      if (strand->b == end) continue;
      std::swap(strand->a, strand->b);
      std::ranges::reverse(strand->links);
    }
    while (own.size() > 1 && !own[0]->links.empty()) {
      const std::size_t link = own[0]->links.back();
      const auto ends_so = [&](const Strand* strand) {
        return !strand->links.empty() && strand->links.back() == link;
      };
      if (uses[link] != own.size() || !std::ranges::all_of(own, ends_so)) break;
      const std::size_t inner = rest.drawing.vertices++;
      rest.drawing.add_apart({own[0]->b, inner, {link}}, links);
      for (Strand* strand : own) {
        strand->links.pop_back();
        strand->b = inner;
      }
    }
  }
  return rest;
}

class Untangler {
 public:
  Untangler(const std::vector<Strand>& strands, std::size_t ends, const std::vector<Platform::Link>& links)
      : whole_{{ends}, strands}, links_(links), roles_(strands.size(), Role::apart) {}

  Drawing choose(bool chained) {
    Drawing apart = draw(whole_);
    if (std::set(apart.drawn_links.begin(), apart.drawn_links.end()).size() == apart.drawn_links.size())
      return apart;
    if (!set_probes(apart, chained)) return apart;

    std::ranges::fill(roles_, Role::together);
    Drawing together = draw(whole_);
    if (!chained && passes(together)) return together;
    if (!lower_demands_to(apart)) return apart;
    if (passes(together)) return together;

    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      // A strand is left out if a chain of others is quicker, and as an edge it would only stand for links
      // that are drawn elsewhere.
      const bool idle = probes_[i].beaten && whole_.strands[i].links.size() > 1;
      roles_[i] = idle ? Role::left_out : Role::apart;
      if (!idle) candidates.push_back(i);
    }
    const Remainder inner = without_private_links(whole_, links_);
    const Remainder& rest = passes(draw(inner)) ? inner : whole_;
    bring_together(rest, candidates);
    return draw(rest);
  }

 private:
  enum class Role { apart, together, left_out };

  struct Probe {
    std::size_t from;
    std::size_t to;
    std::optional<Figures> wanted;
    bool beaten = false;
  };

  Drawing draw(const Remainder& rest) const {
    Drawing drawing = rest.drawing;
    std::vector<const Strand*> together;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      if (roles_[i] == Role::apart) drawing.add_apart(rest.strands[i], links_);
      if (roles_[i] == Role::together) together.push_back(&rest.strands[i]);
    }
    drawing.add_together(together, links_);
    return drawing;
  }

  /// The first probes are those of the strands, in order. False if there would be too many.
  bool set_probes(const Drawing& apart, bool chained) {
    const std::size_t ends = apart.vertices;
    if (chained && ends * ends > kSearchBudget / 10) return false;
    std::vector<std::size_t> degrees(ends);
    for (const Edge& edge : apart.edges) {
      ++degrees[edge.a];
      ++degrees[edge.b];
    }
    std::set<std::size_t> targets;
    for (const Edge& edge : apart.edges) {
      const std::size_t target = degrees[edge.a] > degrees[edge.b] ? edge.a : edge.b;
      probes_.push_back({edge.across_from(target), target, edge.figures});
      targets.insert(target);
    }
    for (std::size_t to = 0; chained && to < ends; ++to) {
      for (std::size_t from = 0; from < to; ++from) probes_.push_back({from, to});
    }
    searches_ = chained ? ends : targets.size();
    return true;
  }

  bool can_afford(const Drawing& drawing) {
    const std::size_t cost = 2 * searches_ * drawing.edges.size() + 10 * (probes_.size() + drawing.vertices);
    if (work_ + cost > 2 * kSearchBudget) return false;
    work_ += cost;
    return true;
  }

  bool lower_demands_to(const Drawing& apart) {
    if (!can_afford(apart)) return false;
    Paths paths(apart.vertices, apart.edges);
    for (Probe& probe : probes_) {
      const auto best = paths.between(probe.from, probe.to);
      probe.beaten = probe.wanted && best && best->latency < probe.wanted->latency;
      probe.wanted = best;
    }
    return true;
  }

  bool passes(const Drawing& drawing) {
    if (!can_afford(drawing)) return false;
    Paths paths(drawing.vertices, drawing.edges);
    return std::ranges::all_of(probes_, [&](const Probe& probe) {
      if (!probe.wanted) return true;
      const auto got = paths.between(probe.from, probe.to);
      return got && (alike(*got, *probe.wanted) || (probe.beaten && got->latency >= probe.wanted->latency));
    });
  }

  /// Tries all at once, and else each half.
  void bring_together(const Remainder& rest, std::span<const std::size_t> candidates) {
    constexpr std::size_t kWorkOfDrawing = 50;
    work_ += kWorkOfDrawing * roles_.size();
    if (candidates.empty() || work_ > 2 * kSearchBudget) return;
    for (const std::size_t strand : candidates) roles_[strand] = Role::together;
    if (passes(draw(rest))) return;
    for (const std::size_t strand : candidates) roles_[strand] = Role::apart;
    if (candidates.size() == 1) return;
    bring_together(rest, candidates.first(candidates.size() / 2));
    bring_together(rest, candidates.subspan(candidates.size() / 2));
  }

  const Remainder whole_;
  const std::vector<Platform::Link>& links_;
  std::vector<Role> roles_;
  std::vector<Probe> probes_;
  std::size_t searches_ = 0;
  std::size_t work_ = 0;
};

}  // namespace

Drawing untangle(const std::vector<Strand>& strands, std::size_t ends, bool chained,
                 const std::vector<Platform::Link>& links) {
  return Untangler(strands, ends, links).choose(chained);
}

}  // namespace vgrid::importer
