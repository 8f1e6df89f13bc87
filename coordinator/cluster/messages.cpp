#include "coordinator/cluster/messages.h"

#include "core/packing.h"

namespace vgrid {

VGRID_FIELDS(Partition::Border, a, b, delay)
VGRID_FIELDS(Partition, workers, owners, lookahead, borders, longest_lookahead)
VGRID_FIELDS(Share, partition, worker)
VGRID_FIELDS(RunFolders, results, steps, sees_results, shared_refusal, is_shared_by_workers)
VGRID_FIELDS(Uncertainty, short_turns, spins, disturbance, contention)
VGRID_FIELDS(Usage, cpu_time, uncertain)
VGRID_FIELDS(Waiter, text, remoteness, program, host, stack)
VGRID_FIELDS(WorkerReport, machine, hosts, speed, running, waiting, windows, messages)

namespace cluster {

VGRID_FIELDS(PreflightRequest, experiment, share, first_rank, leads, calibrates, controller_machine, token,
             input_inode)
VGRID_FIELDS(PreflightReply, problem, is_input_problem, sees_results, sees_input, sees_steps, scratch,
             flop_rate)
VGRID_FIELDS(RunConfiguration, input, folders, captures, traces_calls, machine_speed, allows_fast_path,
             skips_loops, has_trains, detail, keeps_files, replayed)
VGRID_FIELDS(InstanceState, id, start, ready, end, exit, restarts, cpu_time, uncertain, for_jobs)
VGRID_FIELDS(Progress, records, instances, now, jobs_ended)
VGRID_FIELDS(FinalReport, status, machine_failed, reason, culprit, waiting, events, end, effort)

template <class Content>
std::string write(const Content& content) {
  return pack(content);
}

template <class Content>
Content read(std::string bytes) {
  return unpack<Content>(std::move(bytes));
}

template std::string write(const PreflightRequest&);
template PreflightRequest read(std::string);
template std::string write(const PreflightReply&);
template PreflightReply read(std::string);
template std::string write(const RunConfiguration&);
template RunConfiguration read(std::string);
template std::string write(const Progress&);
template Progress read(std::string);
template std::string write(const FinalReport&);
template FinalReport read(std::string);

}  // namespace cluster
}  // namespace vgrid
