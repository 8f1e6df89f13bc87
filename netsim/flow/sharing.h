// Max-min fair rates: no flow could have more without taking from one that has no more than it.
//
// A change can only move on through a resource that is full, so only the flows that full resources join to
// it are worked out again. Where that contention component is large, only the nearest are, within what the
// others leave them, and the rest is put off. No resource is ever overloaded, but one may have room to spare
// until then.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace vgrid::flow {

class Sharing {
 public:
  class Flow;

  class Resource {
   public:
    /// `rank` is its place in an order that breaks ties.
    Resource(double capacity, std::uint64_t rank) : capacity_(capacity), rank_(rank) {}
    double capacity() const { return capacity_; }
    double used() const { return used_; }
    std::size_t flows() const { return users_.size(); }

   private:
    friend Sharing;
    struct User {
      Flow* flow;
      /// The resource's place among the flow's.
      std::uint32_t place;
    };

    double capacity_;
    std::uint64_t rank_;
    double used_ = 0;
    std::vector<User> users_;
    /// Whether it is some flow's bottleneck.
    bool limits_ = false;
    // While rates are worked out.
    bool is_stale_ = false;
    bool is_put_off_ = false;
    std::uint64_t opened_in_ = 0;
    std::uint64_t filled_in_ = 0;
    double room_ = 0;
    std::size_t unfixed_ = 0;
  };

  class Flow {
   public:
    /// `changed` must not change the Sharing.
    explicit Flow(std::function<void()> changed) : changed_(std::move(changed)) {}
    bool is_active() const { return !uses_.empty(); }
    double rate() const { return rate_; }
    /// Null until it has a rate.
    Resource* bottleneck() const { return bottleneck_; }

   private:
    friend Sharing;
    struct Use {
      Resource* resource;
      /// The flow's place among the resource's users.
      std::uint32_t place;
    };

    std::function<void()> changed_;
    std::vector<Use> uses_;
    double rate_ = 0;
    Resource* bottleneck_ = nullptr;
    // While rates are worked out.
    std::uint64_t reached_in_ = 0;
    double next_rate_ = 0;
  };

  /// `resources` is not empty.
  void add(Flow& flow, const std::vector<Resource*>& resources);
  void remove(Flow& flow);
  void resize(Resource& resource, double capacity);

  /// Gives every flow its rate, and tells those whose rate is new. Returns how many it looked at. Past the
  /// flows that a change touches directly, it looks at no more than `most_flows`.
  std::size_t settle(std::size_t most_flows = SIZE_MAX);
  /// Whether a settling with no limit would have something to do.
  bool has_put_off() const { return !put_off_.empty(); }

 private:
  void mark_stale(Resource& resource);
  void put_off(Resource& resource);
  void reach(Flow& flow);
  void open(Resource& resource);
  std::vector<Resource*> fill();

  std::vector<Flow*> added_;
  std::vector<Resource*> stale_;
  std::vector<Resource*> put_off_;
  std::vector<Flow*> reached_;
  std::uint64_t settlings_ = 0;
  std::uint64_t fillings_ = 0;
};

}  // namespace vgrid::flow
