// Keeps one virtual time over several workers.
//
// A real process cannot be rolled back, so no worker may pass a time before it has heard all that the others
// can make happen by then. So time passes in windows, as in conservative parallel simulation. Between two
// windows, each worker sends its remote events straight to those that they are for, and one reduction tells
// all of them the job events and the earliest next event. Then each goes on to one lookahead past the
// earliest, where the lookahead is that from the worker whom it may hear from first. A worker that is alone
// in having work goes on until another has some, or until something that it has sent arrives.
#pragma once

#include "coordinator/sync/peers.h"
#include "coordinator/sync/window_summary.h"
#include "interpose/task/worker.h"
#include "netsim/outbox.h"

namespace vgrid {

class Windows {
 public:
  /// What is done with the things that other workers send.
  struct Receivers {
    std::function<void(const JobEvent&)> job_event;
    /// Is called at the remote event's own virtual time.
    std::function<void(std::string bytes)> network;
  };

  /// `check_shared_folder` is called whenever a guest may have made a file there.
  Windows(Peers& peers, Worker& worker, Outbox& outbox, Receivers receivers,
          std::function<void()> check_shared_folder)
      : peers_(peers),
        worker_(worker),
        outbox_(outbox),
        receivers_(std::move(receivers)),
        check_shared_folder_(std::move(check_shared_folder)) {}
  Windows(const Windows&) = delete;

  /// Keeps a job event for the next exchange. Nothing may follow from it before `effect`.
  void send(const JobEvent& event, Instant effect);
  /// Ends a window. Returns the report for the whole grid, which is the same on every worker.
  NextEventReport exchange(const NextEventReport& own);
  /// The lower bound on the time stamp of anything that other workers may still send. Events before it are
  /// safe to run. Ask again after each, as what that sends can lower the bound.
  Instant lbts();

 private:
  Instant earliest_sent() const { return std::min(outbox_.earliest(), earliest_effect_); }
  void note_lock_releases();
  /// Sends the remote events, and returns this worker's part of the summary.
  WindowSummary send_own(const NextEventReport& own);
  void reduce(WindowSummary& summary);
  void take(std::size_t sender, const WindowSummary::News& news);
  std::string receive(std::size_t sender, Peers::Channel channel);

  Peers& peers_;
  Worker& worker_;
  Outbox& outbox_;
  Receivers receivers_;
  std::function<void()> check_shared_folder_;
  std::vector<JobEvent> job_events_;
  /// When the others should try their file locks again.
  std::optional<Instant> retry_locks_at_;
  /// When the first of the waiting job events, or that retry, has its effect on another worker.
  Instant earliest_effect_ = kNever;
  Instant window_end_{};
  std::vector<Duration> lookaheads_ = outbox_.share().partition.lookaheads_to(outbox_.share().worker);
  Instant others_next_{};
};

}  // namespace vgrid
